// Draws what python/page.py sends. Each function is named after a kind of event, and gives an element.

import { element, svgElement } from "./dom.js";
import { threeDigits } from "./wording.js";

function figure(style, title, ...content) {
  return element(`figure.${style}`, {}, element("figcaption", {}, title), content);
}

function canvas({ title, width, height, data }) {
  const node = element("canvas", { width, height, role: "img", "aria-label": title });
  node.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(data.buffer), width, height), 0, 0);
  return node;
}

/** Each tick is a place from 0 to 1, and its label. */
function axis(direction, ticks) {
  const labels = ticks.map(([place, text]) => {
    const label = element("span", {}, text);
    label.style.setProperty("--place", `${100 * place}%`);
    return label;
  });
  return element(`div.axis.${direction}`, {}, labels);
}

export function picture(image) {
  const node = canvas(image);
  node.classList.toggle("coarse", image.width < 256);
  return figure("picture", image.title, node);
}

/** A picture that later events of the same `key` redraw. */
export function screen(first) {
  const node = element("canvas", { role: "img", "aria-label": first.title });
  const numbers = element("div");
  function update(event) {
    Object.assign(node, { width: event.bitmap.width, height: event.bitmap.height });
    node.getContext("bitmaprenderer").transferFromImageBitmap(event.bitmap);
    numbers.replaceChildren(facts(event));
  }
  update(first);
  return Object.assign(figure("picture.screen", first.title, node, numbers), { update });
}

export function heatMap(image) {
  const ramp = element("div.ramp");
  ramp.style.background = `linear-gradient(to right, ${image.colours.map((colour) => `rgb(${colour})`)})`;
  const parts = [axis("y", image.y), canvas(image), axis("x", image.x), ramp, axis("scale", image.scale)];
  return figure("heat-map", image.title, element("div.plot", {}, parts));
}

export function lines({ title, rows, names }) {
  const reach = rows.flat().reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  const placeOf = (value) => 0.5 + (0.45 * value) / reach;
  const curves = rows.map((row) => {
    const points = row.map((value, index) => `${index / (row.length - 1 || 1)},${1 - placeOf(value)}`);
    return svgElement("polyline", { points: points.join(" ") });
  });
  const frame = { viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img", "aria-label": title };
  const ticks = [-reach, 0, reach].map((value) => [placeOf(value), threeDigits(value)]);
  const plot = element("div.plot", {}, axis("y", ticks), svgElement("svg", frame, curves));
  const entries = names.map((name) => element("li", {}, name));
  return figure("lines", title, plot, names.length > 0 && element("ul.legend", {}, entries));
}

export function bars({ title, bars }) {
  const longest = Math.max(...bars.map(({ value }) => value)) || 1;
  const rows = bars.map(({ label, value, text }) => {
    const bar = element("span.bar");
    bar.style.width = `${(100 * value) / longest}%`;
    return element("li", {}, element("span", {}, label), element("b", {}, text), element("span.track", {}, bar));
  });
  return figure("bars", title, element("ul", {}, rows));
}

export function facts({ facts }) {
  const entry = ([label, value]) => element("div", {}, element("dt", {}, label), element("dd", {}, value));
  return element("dl.facts", {}, facts.map(entry));
}

export function table({ title, headings, rows }) {
  const row = (tag) => (cells) =>
    element(
      "tr",
      {},
      cells.map((cell) => element(tag, {}, cell)),
    );
  const parts = [element("thead", {}, row("th")(headings)), element("tbody", {}, rows.map(row("td")))];
  return figure("table", title, element("div.scroller", { tabindex: 0 }, element("table", {}, parts)));
}

export function player({ data }) {
  const src = URL.createObjectURL(new Blob([data], { type: "audio/wav" }));
  return element("audio", { src, controls: true, "aria-label": "The sound" });
}

export function text({ text }) {
  return element("pre.printed", { tabindex: 0 }, text);
}
