// The kinds of file that a visitor can choose. `read` gives { data, shape, dtype }, and maybe a note on what it cut.

const SAMPLE_RATE = 16_000;
const MOST_SECONDS = 60;
const LONGEST_SIDE = 1536;

export const SOUND = {
  noun: "sound",
  accept: "audio/*",
  mostMegabytes: 100,
  async read(file) {
    const decoded = await new OfflineAudioContext(1, 1, SAMPLE_RATE).decodeAudioData(await file.arrayBuffer());
    const length = Math.min(decoded.length, MOST_SECONDS * SAMPLE_RATE);
    const data = new Float32Array(length);
    for (let channel = 0; channel < decoded.numberOfChannels; channel++) {
      const samples = decoded.getChannelData(channel);
      for (let index = 0; index < length; index++) data[index] += samples[index] / decoded.numberOfChannels;
    }
    return { data, shape: [length], dtype: "float32", note: length < decoded.length && `first ${MOST_SECONDS} s` };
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
    const context = new OffscreenCanvas(width, height).getContext("2d");
    context.fillStyle = "white"; // Shows through where the picture is transparent.
    context.fillRect(0, 0, width, height);
    context.drawImage(image, 0, 0, width, height);
    const { data } = context.getImageData(0, 0, width, height);
    return { data, shape: [height, width, 4], dtype: "uint8", note: scale < 1 && `shrunk to ${width} × ${height}` };
  },
};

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
