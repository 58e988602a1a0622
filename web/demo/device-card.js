// Shows how far loading has come, and then the adapter, or why there is none.

import { requestAdapter } from "../common/platform.js";
import { element, errorBox, reloadButton } from "./dom.js";

export const NEEDS_WEBGPU = "This needs WebGPU: see the note above. The inspector works without it.";

const PATIENCE_MS = 45_000;

const MATRICES = "subgroup-matrix";
const FEATURES = {
  "shader-f16": "float16",
  subgroups: "subgroups",
  [MATRICES]: "subgroup matrices",
  "timestamp-query": "GPU timer",
};

/** Gives the device's description, or null if there is no WebGPU. Rejects if Python could not start or open it. */
export async function openDevice(card, python) {
  python.addEventListener("stage", ({ detail: { done, text } }) => {
    card.querySelector("progress")?.setAttribute("value", done);
    card.querySelector(".stage")?.replaceChildren(text);
  });
  const obstacle = await findObstacle();
  if (obstacle) {
    card.replaceChildren(element("h2", {}, "No WebGPU here"), element("p", { role: "alert" }, obstacle));
    return null;
  }
  const offerRetry = () => card.append(element("p", {}, "This is taking long. ", reloadButton()));
  const impatience = setTimeout(offerRetry, PATIENCE_MS);
  try {
    const device = await python.call("session.open_device");
    card.replaceChildren(...describe(device).filter(Boolean));
    return device;
  } catch (error) {
    card.replaceChildren(element("h2", {}, "Could not start"), errorBox(error.message), reloadButton());
    throw new Error("The demo could not start: see the note above.");
  } finally {
    clearTimeout(impatience);
  }
}

async function findObstacle() {
  if (!isSecureContext)
    return "Browsers offer WebGPU only to secure pages. Open this one over HTTPS, or from localhost.";
  if (!navigator.gpu)
    return "This browser does not have it. Open the page in a current Chrome, Edge, Safari or Firefox.";
  if (await requestAdapter()) return null;
  return (
    "The browser has WebGPU but offers no adapter. Turn on hardware acceleration in its settings. In Chrome, " +
    "chrome://gpu says what is wrong, and on Linux you may need chrome://flags/#enable-unsafe-webgpu."
  );
}

function describe({ name, description, isSoftware, features: reported }) {
  const features = reported.map((feature) => feature.replace("chromium-experimental-", ""));
  const chips = Object.entries(FEATURES).map(([feature, label]) =>
    features.includes(feature) ? element("li.has", {}, label) : element("li", {}, `no ${label}`),
  );
  return [
    element("h2", { title: description }, element("small", {}, "Your adapter"), name),
    element("ul.chips", { "aria-label": "Features" }, chips),
    isSoftware && element("p.warning", {}, "Emulated on the CPU. A real GPU is far faster."),
    !features.includes(MATRICES) && matrixHelp(),
  ];
}

function matrixHelp() {
  const advice = element(
    "p",
    {},
    "They run matrix products on a GPU's matrix hardware. In a current Chrome, enable ",
    element("code", {}, "chrome://flags/#enable-unsafe-webgpu"),
    " and restart it. The flag is meant for development, and not every GPU has them. Everything here works without.",
  );
  return element("details", {}, element("summary", {}, "How to turn on subgroup matrices"), advice);
}
