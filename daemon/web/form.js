// The form that starts a job or a suite. The daemon checks the values, and its refusal is shown.
import { startJob } from "./api.js";
import { card, el, field, fill } from "./dom.js";
import { curlCommand } from "./format.js";

const STRATEGIES = ["model", "random", "exhaustive", "default"];

const option = (value, label = value) => el("option", { value }, label);
const select = (name, options) => el("select", { name }, options);
const input = (name, placeholder, more) =>
  el("input", { name, placeholder, autocomplete: "off", spellcheck: false, ...more });
const check = (name, label, more) => el("label.check", el("input", { type: "checkbox", name, ...more }), label);

const scalar = (text) => (/^\d+(\.\d+)?$/.test(text) ? Number(text) : text);

/** "64", "64, 128" or "64..1024", which doubles. */
function values(name, text) {
  const range = text.match(/^(\d+)\s*(?:\.\.\.?|…)\s*(\d+)$/);
  if (range) return { from: Number(range[1]), to: Number(range[2]), times: 2 };
  if (/\d[,.\s]0\d/.test(text))
    throw Object.assign(new Error(`${name}: write "${text}" without a thousands separator`), { field: name });
  const list = text.split(/[\s,;]+/).filter(Boolean).map(scalar);
  return list.length === 1 ? list[0] : list;
}

/** "tile=4,8 threads=2". */
function knobs(text) {
  const [before, ...parts] = text.split(/([A-Za-z_]\w*)\s*=/);
  if (before.trim())
    throw Object.assign(new Error("knobs: write them as tile=4,8 threads=2"), { field: "knobs" });
  const names = parts.filter((_, i) => i % 2 === 0);
  return Object.fromEntries(names.map((name, i) => [name, values("knobs", parts[2 * i + 1].trim())]));
}

function opFields(op) {
  const dim = ([name, fallback]) =>
    field(name, input(name, fallback ? `as ${fallback}` : "256 or 64..1024", {
      required: !fallback, title: "One size, a list such as 64, 100, or a doubling range such as 64..1024" }));
  return [field("Type", select("dtype", op.dtypes.map((dtype) => option(dtype)))), Object.entries(op.dims).map(dim)];
}

function opExtras(op, kernels) {
  const choice = ([name, fallback]) => field(name, typeof fallback === "boolean"
    ? select(name, [option("", String(fallback)), option(String(!fallback))])
    : input(name, String(fallback)));
  return [
    Object.entries(op.options).map(choice),
    el("fieldset", el("legend", "Kernels (none ticked: all that compete)"),
      kernels.filter((kernel) => kernel.op === op.name && !kernel.unavailable)
        .map(({ name, description }) => check("kernels", name, { value: name, title: description ?? "" }))),
  ];
}

/** The body of POST /bench, with only what was filled in. */
function read(form, what) {
  const data = new FormData(form);
  const [kind, name] = what.value.split(":");
  const body = { [kind]: name };
  for (const [key, given] of data) {
    const text = given.trim();
    if (!text) continue;
    if (key === "kernels") body.kernels = data.getAll(key);
    else if (key === "knobs") body.knobs = knobs(text);
    else if (key === "budget_s") body.budget_s = scalar(text);
    else body[key] = ["true", "false"].includes(text) ? text === "true" : values(key, text);
  }
  return body;
}

export function jobForm() {
  const what = el("select", { id: "what" });
  const about = el("p.quiet");
  const shape = el("div.contents");
  const extras = el("div.contents");
  const device = select("device", option("", "default"));
  const command = el("pre.command");
  const failure = el("p.failure", { role: "alert" });
  const start = el("button.primary", { disabled: true }, "Start");
  const form = el("form",
    el("div.fields", field("Op or suite", what),
      field("Seconds per problem", input("budget_s", "default", { inputMode: "decimal" })), shape),
    about,
    el("details", el("summary", "More options"), el("div.fields",
      field("Device", device),
      field("Strategy", select("strategy", [option("", "auto"), STRATEGIES.map((name) => option(name))])),
      field("Knobs", input("knobs", "tile=4,8 threads=2")), extras)),
    failure, el("div.actions", start, command));

  form.oninput = () => {
    failure.textContent = "";
    for (const control of form.elements) control.ariaInvalid = null;
    command.hidden = !form.matches(":valid");
    try {
      command.textContent = curlCommand(read(form, what));
    } catch (error) {
      command.textContent = error.message;
    }
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    start.disabled = true;
    try {
      await startJob(read(form, what));
    } catch (error) {
      failure.textContent = error.message;
      for (const control of form.querySelectorAll("[name]")) control.ariaInvalid = String(control.name === error.field);
    }
    start.disabled = false;
  };

  function offer({ ops, suites, kernels, devices }) {
    const group = (label, kind, items) =>
      el("optgroup", { label }, items.map(({ name }) => option(`${kind}:${name}`, name)));
    fill(what, group("Ops", "op", ops), group("Suites", "suite", suites));
    device.append(...devices.map(({ name }) => option(name)), option("all"));
    what.onchange = () => {
      const chosen = [...ops, ...suites][what.selectedIndex];
      about.textContent = chosen.description;
      fill(shape, chosen.dims && opFields(chosen));
      fill(extras, chosen.dims && opExtras(chosen, kernels));
      form.oninput();
    };
    // The op with the most kernels makes the most telling first job.
    const sizes = ops.map((op) => kernels.filter((kernel) => kernel.op === op.name).length);
    what.selectedIndex = sizes.indexOf(Math.max(...sizes));
    what.onchange();
    start.disabled = false;
  }

  return { node: card("new-job", "New job", null, form), offer };
}
