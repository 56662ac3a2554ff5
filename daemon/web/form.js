// The form that starts a job or a suite. The daemon checks the values, and its refusal is shown.
import { startJob } from "./api.js";
import { card, el, field, fill } from "./dom.js";
import { readKnobs, readSizes, scalar } from "./form_values.js";
import { curlCommand, valueText } from "./format.js";

const STRATEGIES = ["model", "random", "exhaustive", "default"];

const option = (value, label = value) => el("option", { value }, label);
const select = (name, options) => el("select", { name }, options);
const input = (name, placeholder, more) =>
  el("input", { name, placeholder, autocomplete: "off", spellcheck: false, ...more });
const check = (name, label, more) => el("label.check", el("input", { type: "checkbox", name, ...more }), label);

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
    !("together" in op.dims || "together" in op.options) && check("together", "Tune the sizes together, as a span", { value: "true" }),
    el("fieldset", el("legend", "Kernels (none ticked: all that compete)"),
      kernels.filter((kernel) => kernel.op === op.name && !kernel.unavailable)
        .map(({ name, description }) => check("kernels", name, { value: name, title: description ?? "" }))),
  ];
}

/** Two values of a knob that one of the kernels has, so that the example can be sent as it is. */
function knobExample(kernels) {
  const lists = kernels.flatMap(({ knobs }) => Object.entries(knobs)).filter(([, values]) => Array.isArray(values));
  const [name, values] = lists.find(([each]) => each === "threads") ?? lists[0] ?? [];
  return name ? `${name}=${values.slice(0, 2).map(valueText)}` : "";
}

/** Replaces some of the form's fields. Those that were there before keep what the user gave them. */
function refill(node, content) {
  const former = [...node.querySelectorAll("[name]")];
  fill(node, content);
  for (const control of node.querySelectorAll("[name]")) {
    const isBox = control.type === "checkbox";
    const same = former.find(({ name, value }) => name === control.name && (!isBox || value === control.value));
    if (same && isBox) control.checked = same.checked;
    else if (same && (!control.options || [...control.options].some(({ value }) => value === same.value))) control.value = same.value;
  }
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
    else if (key === "knobs") body.knobs = readKnobs(text);
    else if (["together", "budget_s", "dtype", "device", "strategy"].includes(key)) body[key] = scalar(text);
    else body[key] = readSizes(key, text);
  }
  return body;
}

export function jobForm() {
  const what = el("select", { id: "what" });
  const about = el("p.quiet");
  const shape = el("div.contents");
  const extras = el("div.contents");
  const device = el("div.contents");
  const knobs = input("knobs", "", { title: "Each knob with its values, as in tile=4,8 threads=2" });
  const command = el("pre.command");
  const failure = el("p.failure", { role: "alert" });
  const start = el("button.primary", { disabled: true }, "Start");
  const form = el("form",
    el("div.fields", field("Op or suite", what),
      field("Seconds per problem", input("budget_s", "default", { inputMode: "decimal" })), shape),
    about,
    el("details", el("summary", "More options"), el("div.fields",
      device,
      field("Strategy", select("strategy", [option("", "auto"), STRATEGIES.map((name) => option(name))])),
      field("Knobs", knobs), extras)),
    failure, el("div.actions", start, command));
  let catalog, offered, described;

  form.oninput = () => {
    if (!catalog) return;
    failure.textContent = "";
    for (const control of form.elements) control.ariaInvalid = null;
    const ticked = new FormData(form).getAll("kernels");
    knobs.placeholder = knobExample(catalog.kernels.filter(({ name, op, compete, unavailable }) =>
      (ticked.length > 0 ? ticked.includes(name) : `op:${op}` === what.value && compete && !unavailable)));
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
      for (const control of form.querySelectorAll("[name]")) control.ariaInvalid = String(control.name === error.field?.split(".")[0]);
    }
    start.disabled = false;
  };

  /** The fields are left alone unless the chosen op has changed, as the user may be typing in them. */
  function describe() {
    const chosen = [...catalog.ops, ...catalog.suites][what.selectedIndex];
    const kernels = catalog.kernels.filter(({ op }) => op === chosen.name);
    const key = JSON.stringify([chosen, kernels]);
    if (key === described) return;
    described = key;
    about.textContent = chosen.description;
    refill(shape, chosen.dims && opFields(chosen));
    refill(extras, chosen.dims && opExtras(chosen, kernels));
    form.oninput();
  }

  what.onchange = () => {
    for (const node of [shape, extras]) fill(node);
    described = null;
    describe();
  };

  /** It may be called again with a newer catalog, and keeps what the user has chosen. */
  function offer({ ops: all, suites, kernels, devices }) {
    const ops = all.filter((op) => !op.run_by_client);
    const names = [ops, suites, devices].map((list) => list.map(({ name }) => name));
    if (!catalog) start.disabled = false;
    catalog = { ops, suites, kernels };
    if (JSON.stringify(names) !== offered) {
      const chosen = what.value;
      const group = (label, kind, items) => el("optgroup", { label }, items.map((name) => option(`${kind}:${name}`, name)));
      offered = JSON.stringify(names);
      fill(what, group("Ops", "op", names[0]), group("Suites", "suite", names[1]));
      refill(device, field("Device", select("device", [option("", "default"), [...names[2], "all"].map((name) => option(name))])));
      what.value = chosen;
      // The op with the most kernels makes the most telling first job.
      const sizes = ops.map((op) => kernels.filter((kernel) => kernel.op === op.name).length);
      if (what.selectedIndex < 0) what.selectedIndex = sizes.indexOf(Math.max(...sizes));
    }
    describe();
  }

  return { node: card("new-job", "New job", null, form), offer };
}
