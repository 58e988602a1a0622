// Shows the view that the address names.
// A view is { id, tab, title, summary, needsGpu, mount(root, { python, device }) }.

import { NEEDS_WEBGPU, openDevice } from "./device-card.js";
import { button, element, errorBox, reloadButton, whileWaiting } from "./dom.js";
import { Python } from "./python.js";
import benchmark from "./views/benchmark.js";
import chat from "./views/chat.js";
import inspector from "./views/inspector.js";
import model from "./views/model.js";
import operators from "./views/operators.js";
import simulation from "./views/simulation.js";

const VIEWS = [...operators, simulation, chat, model, inspector, benchmark];

const python = new Python();
const device = openDevice(document.getElementById("device"), python);
device.catch(() => {}); // The card says why, whether or not a view asks.
const links = new Map(VIEWS.map((view) => [view, element("a", { href: `#${view.id}` }, view.tab)]));
const sections = new Map();

function mount(view) {
  const heading = element("header", {}, element("h2", {}, view.title), element("p", {}, view.summary));
  const section = element("section.view", { "data-view": view.id, "aria-label": view.title }, heading);
  const client = python.clientFor(view.tab);
  section.append(blockerNotice(client));
  document.querySelector("main").append(section);
  fill(section, view, client).catch((error) => section.append(errorBox(error.message), reloadButton()));
  return section;
}

/** Shows while a view waits for another's work, which may be endless. */
function blockerNotice(client) {
  const notice = element("p.blocker", { hidden: true });
  client.onBlocked((blocker) => {
    notice.hidden = !blocker;
    notice.replaceChildren(`Python is busy with ${blocker}.`, button("Interrupt it", client.stopBlocker));
  });
  return notice;
}

async function fill(section, view, client) {
  if (view.needsGpu && !(await whileWaiting(section, device))) {
    section.append(element("p.placeholder", {}, NEEDS_WEBGPU));
  } else {
    await view.mount(section, { python: client, device });
  }
}

function showCurrentView() {
  const current = VIEWS.find((view) => location.hash === `#${view.id}`) ?? VIEWS[0];
  if (!sections.has(current)) sections.set(current, mount(current));
  for (const [view, section] of sections) section.hidden = view !== current;
  for (const [view, link] of links) link.ariaCurrent = view === current ? "page" : null;
  document.title = `${current.tab} · wgkernels`;
}

/** Where no view takes a file, the browser would leave the page to show it. */
function refuseFiles(event) {
  if (event.defaultPrevented || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  event.dataTransfer.dropEffect = "none";
}

for (const type of ["dragover", "drop"]) addEventListener(type, refuseFiles);
document.querySelector("nav").append(...links.values());
addEventListener("hashchange", showCurrentView);
showCurrentView();
