// Building the page. Strings only ever become text nodes: nothing here parses markup.

const isContent = (value) => typeof value !== "object" || value instanceof Node || Array.isArray(value);
const present = (content) => [content].flat(Infinity).filter((each) => each || each === 0);

/** el("a.button", { href }, "text", node, [more]). The properties may be left out. */
export function el(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  if (content[0] && !isContent(content[0])) Object.assign(node, content.shift());
  node.append(...present(content));
  return node;
}

export function fill(node, ...content) {
  node.replaceChildren(...present(content));
}

/** A node with `show(...data)`. It is redrawn only for new data, so a selection outlives a poll. */
export function view(selector, draw) {
  const node = el(selector);
  let shown;
  node.show = (...data) => {
    const key = JSON.stringify(data);
    if (key !== shown) fill(node, draw(...data));
    shown = key;
  };
  return node;
}

export const card = (id, title, controls, ...content) =>
  el("section.card", { id }, el("header", el("h2", title), el("div.controls", controls)), content);

export const badge = (text, tone = "plain", title = "") => el(`span.badge.${tone}`, { title }, text);
export const quiet = (...content) => el("p.quiet", content);
export const field = (label, control) => el("label", el("span", label), control);

export const figure = (label, value, note) =>
  el("div.figure", el("span.quiet", label), el("strong", value), note && el("span.quiet", note));

/** A column is [heading, row => content, class]. On a narrow window the heading labels each cell. */
export function table(columns, rows) {
  const cell = (tag, kind, content) => el(kind ? `${tag}.${kind}` : tag, content);
  const line = (row) =>
    el("tr", columns.map(([heading, read, kind]) => {
      const node = cell("td", kind, [read(row)]);
      node.dataset.label = heading;
      return node;
    }));
  return el("div.scroll", el("table.rows",
    el("thead", el("tr", columns.map(([heading, , kind]) => cell("th", kind, heading)))),
    el("tbody", rows.map(line))));
}

/** A select with `offer([[value, label], ...], preferred)`. The user's choice outlives new options. */
export function chooser(name, onChange) {
  const select = el("select", { name });
  let chosen, offered;
  select.onchange = () => {
    chosen = select.value;
    onChange();
  };
  select.offer = (options, preferred = options[0]?.[0]) => {
    const key = JSON.stringify(options);
    if (key !== offered) fill(select, options.map(([value, label]) => el("option", { value }, label)));
    offered = key;
    select.value = options.some(([value]) => String(value) === chosen) ? chosen : preferred;
    return select.value;
  };
  return select;
}

export const asOptions = (names) => names.map((name) => [name, name]);

/** A button that waits for its action, and shows beside itself why that failed. */
export function actionButton(label, action) {
  const failure = el("span.failure", { role: "alert" });
  const button = el("button", { type: "button" }, label);
  button.onclick = async () => {
    button.disabled = true;
    failure.textContent = "";
    await action().catch((error) => (failure.textContent = error.message));
    button.disabled = false;
  };
  return el("span.action", button, failure);
}
