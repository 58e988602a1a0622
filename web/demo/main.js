// Shows the view that the address names.
// A view is { id, tab, title, summary, needsGpu, mount(root, { python, device }) }.

import { NEEDS_WEBGPU, openDevice } from "./device-card.js";
import { element, errorBox, whileWaiting } from "./dom.js";
import { Python } from "./python.js";
import benchmark from "./views/benchmark.js";
import inspector from "./views/inspector.js";
import model from "./views/model.js";
import operators from "./views/operators.js";

const VIEWS = [...operators, model, inspector, benchmark];

const python = new Python();
const device = openDevice(document.getElementById("device"), python);
const links = new Map(VIEWS.map((view) => [view, element("a", { href: `#${view.id}` }, view.tab)]));
const sections = new Map();

function mount(view) {
  const heading = element("header", {}, element("h2", {}, view.title), element("p", {}, view.summary));
  const section = element("section.view", { "data-view": view.id, "aria-label": view.title }, heading);
  document.querySelector("main").append(section);
  fill(section, view).catch((error) => section.append(errorBox(error.message)));
  return section;
}

async function fill(section, view) {
  if (view.needsGpu && !(await whileWaiting(section, device))) {
    section.append(element("p.placeholder", {}, NEEDS_WEBGPU));
  } else {
    await view.mount(section, { python, device });
  }
}

function showCurrentView() {
  const current = VIEWS.find((view) => location.hash === `#${view.id}`) ?? VIEWS[0];
  if (!sections.has(current)) sections.set(current, mount(current));
  for (const [view, section] of sections) section.hidden = view !== current;
  for (const [view, link] of links) link.ariaCurrent = view === current ? "page" : null;
  document.title = `${current.tab} · wgkernels`;
}

document.querySelector("nav").append(...links.values());
addEventListener("hashchange", showCurrentView);
showCurrentView();
