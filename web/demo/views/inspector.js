// Shows which variant a call would run on a kind of GPU, why the others lost, and the WGSL.

import { element, errorBox, field, operatorSelect, select, whileWaiting } from "../dom.js";
import { wgslViewer } from "../editor.js";

const PROFILE_NAMES = { default: "WebGPU's minimum", nvidia: "NVIDIA", apple: "Apple", intel: "Intel" };
const FIRST_OPERATOR = "com.microsoft.FusedGemm";

export default {
  id: "inspector",
  tab: "Inspector",
  title: "Look inside a call",
  summary: "Each operator has several variants. See which one a GPU would get for your shapes, and why.",
  mount,
};

async function mount(root, { python, device }) {
  const { operators, profiles } = await whileWaiting(root, python.call("inspector.choices"));
  const own = (await device.catch(() => null)) ? [["", "This GPU"]] : [];
  const operator = operatorSelect(operators);
  const description = element("p.note");
  const profile = select([...own, ...profiles.map((name) => [name, PROFILE_NAMES[name] ?? name])]);
  const portList = element("div.ports");
  const attrs = element("textarea", { rows: 2, spellcheck: "false", autocapitalize: "off" });
  const attrNames = element("p.note");
  const verdict = element("div.verdict", { "aria-live": "polite" });
  const shader = shaderCard();
  let call;
  let updates = Promise.resolve();

  async function loadOperator() {
    const id = operator.value;
    const filled = await python.call("inspector.form", { operator: id });
    call = { operator: id, ports: filled.ports.map(portFields) };
    portList.replaceChildren(...call.ports.map(({ node }) => node));
    attrs.value = JSON.stringify(filled.attrs).replaceAll('":', '": ').replaceAll(',"', ', "');
    description.textContent = filled.description;
    attrNames.textContent = filled.attributes.join(", ");
  }

  /** Updates go in order, so that the last one shown is of the form as it now is. */
  function queueUpdate() {
    verdict.ariaBusy = true;
    const latest = updates.then(update).then(() => {
      verdict.ariaBusy = updates !== latest;
    });
    updates = latest;
  }

  async function update() {
    try {
      if (call?.operator !== operator.value) await loadOperator();
      const inputs = Object.fromEntries(call.ports.flatMap(({ read }) => read()));
      const args = { operator: call.operator, inputs, attrs: parseAttributes(attrs.value), profile: profile.value };
      const plan = await python.call("inspector.plan", args);
      verdict.replaceChildren(...describe(plan));
      shader.show(plan.passes);
    } catch (error) {
      verdict.replaceChildren(errorBox(error.message));
      shader.show([]);
    }
  }

  const pickers = element("div.pair", {}, field("Operator", operator), field("Device", profile));
  const fields = [pickers, description, portList, field("Attributes, in JSON", attrs), attrNames];
  const form = element(
    "form.card.form",
    { onchange: queueUpdate, onsubmit: (event) => event.preventDefault() },
    fields,
  );
  root.append(
    element("div.columns", {}, element("div.stack", {}, form, element("div.card", {}, verdict)), shader.node),
  );
  operator.value = FIRST_OPERATOR;
  queueUpdate();
}

function portFields({ name, optional, dtypes, dtype, shape }) {
  const type = select(optional ? [["", "left out"], ...dtypes] : dtypes, { "aria-label": `${name} dtype` });
  type.value = dtype ?? "";
  const sizes = element("input", { value: shape?.join(", "), placeholder: "scalar", "aria-label": `${name} shape` });
  type.onchange = () => {
    sizes.disabled = !type.value;
  };
  type.onchange();
  return {
    node: element("div.port", {}, element("code", {}, name), type, sizes),
    read: () => (type.value ? [[name, { dtype: type.value, shape: parseShape(name, sizes.value) }]] : []),
  };
}

function parseShape(name, text) {
  const sizes = text.split(/[\s,x×()[\]]+/).filter(Boolean);
  if (sizes.every((size) => /^\d+$/.test(size))) return sizes.map(Number);
  throw new Error(`The shape of ${name} must be whole numbers, such as 512, 768, but is ${text}`);
}

function parseAttributes(text) {
  try {
    const attrs = JSON.parse(text.trim() || "{}");
    if (attrs?.constructor === Object) return attrs;
    throw new Error("This is another kind of value.");
  } catch (error) {
    throw new Error(`The attributes must be a JSON object, such as {"name": 1}. ${error.message}`);
  }
}

function describe({ variant, outputs, losers }) {
  const entry = ([reason, group]) => [
    element("dt", {}, group.map(([name]) => name).join(", ")),
    element("dd", {}, reason),
  ];
  const byReason = Map.groupBy(losers, ([, reason]) => reason);
  return [
    element("h3", {}, "Runs ", element("code.winner", {}, variant)),
    element("p.note", {}, outputs.join(", ")),
    element("dl.losers", { "aria-label": "Why the other variants lost" }, Array.from(byReason, entry)),
  ];
}

function shaderCard() {
  const picker = select([], { "aria-label": "Pass" });
  const code = element("div.code");
  const viewer = wgslViewer(code);
  const node = element(
    "div.card",
    { hidden: true },
    element("div.toolbar", {}, element("b", {}, "WGSL"), picker),
    code,
  );

  function show(passes) {
    node.hidden = passes.length === 0;
    const option = ({ name, dispatch }) => new Option(`${name}: ${dispatch.join(" × ")} workgroups`);
    picker.replaceChildren(...passes.map(option));
    picker.onchange = () => viewer.setValue(passes[picker.selectedIndex]?.wgsl ?? "");
    picker.onchange();
  }

  return { node, show };
}
