// The kinds of file that a visitor can choose. `read` gives { data, shape, dtype }, and maybe a note on what it cut.

import { sampleRateOf } from "./sample-rate.js";

const MOST_SAMPLES = 2 ** 25;
const LONGEST_SIDE = 1536;

export const SOUND = {
  noun: "sound",
  accept: "audio/*",
  mostMegabytes: 100,
  async read(file) {
    const encoded = await file.arrayBuffer();
    const rate = sampleRateOf(encoded);
    const decoded = await new OfflineAudioContext(1, 1, rate).decodeAudioData(encoded);
    const length = Math.min(decoded.length, MOST_SAMPLES);
    const data = new Float32Array(length);
    for (let channel = 0; channel < decoded.numberOfChannels; channel++) {
      const samples = decoded.getChannelData(channel);
      for (let index = 0; index < length; index++) data[index] += samples[index] / decoded.numberOfChannels;
    }
    const note = length < decoded.length && `first ${Math.floor(length / rate)} s`;
    return { data, shape: [length], dtype: "float32", rate, note };
  },
};

export const PICTURE = {
  noun: "picture",
  accept: "image/*",
  mostMegabytes: 100,
  async read(file) {
    const image = new Image();
    image.src = URL.createObjectURL(file);
    await image.decode().finally(() => URL.revokeObjectURL(image.src));
    const scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
    const [width, height] = [image.width, image.height].map((side) => Math.max(1, Math.round(side * scale)));
    const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    context.drawImage(image, 0, 0, width, height);
    context.globalCompositeOperation = "destination-over";
    context.fillStyle = isLight(context.getImageData(0, 0, width, height).data) ? "black" : "white";
    context.fillRect(0, 0, width, height);
    const { data } = context.getImageData(0, 0, width, height);
    return { data, shape: [height, width, 4], dtype: "uint8", note: scale < 1 && `shrunk to ${width} × ${height}` };
  },
};

/** Whether what is opaque in a picture would stand out more on a dark ground. */
function isLight(pixels) {
  let excess = 0;
  for (let at = 0; at < pixels.length; at += 4) {
    excess += ((pixels[at] + pixels[at + 1] + pixels[at + 2]) / 3 - 128) * pixels[at + 3];
  }
  return excess > 0;
}

export async function readFile(file, kind) {
  if (file.size > kind.mostMegabytes * 1e6) {
    throw new Error(`${file.name} is larger than ${kind.mostMegabytes} MB, the most that this page takes.`);
  }
  try {
    return { name: file.name, ...(await kind.read(file)) };
  } catch (error) {
    throw new Error(`This browser cannot read ${file.name} as a ${kind.noun}. ${error.message}`);
  }
}
