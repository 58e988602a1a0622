// A browser resamples a sound as it decodes it, and never tells the file's own rate. So this reads it from the header.

const USUAL_RATE = 48_000; // That of Opus and of most video. It holds all that people hear.
const [LOWEST_RATE, HIGHEST_RATE] = [8000, 192_000];
const MPEG_RATES = [44_100, 48_000, 32_000];
const MPEG_DIVISORS = [4, NaN, 2, 1]; // By the version's two bits.

export function sampleRateOf(buffer) {
  const view = new DataView(buffer);
  let rate;
  try {
    rate = wav(view) ?? flac(view) ?? vorbis(view) ?? mp3(view);
  } catch {
    // The header is cut short, which the decoder will report.
  }
  return Math.min(Math.max(rate || USUAL_RATE, LOWEST_RATE), HIGHEST_RATE);
}

function says(view, offset, text) {
  return [...text].every((letter, index) => view.getUint8(offset + index) === letter.charCodeAt(0));
}

function wav(view) {
  if (!says(view, 8, "WAVE")) return undefined;
  let chunk = 12;
  while (!says(view, chunk, "fmt ")) chunk += 8 + 2 * Math.ceil(view.getUint32(chunk + 4, true) / 2);
  return view.getUint32(chunk + 12, true);
}

function flac(view) {
  return says(view, 0, "fLaC") ? view.getUint32(18) >>> 12 : undefined;
}

function vorbis(view) {
  return says(view, 0, "OggS") && says(view, 29, "vorbis") ? view.getUint32(40, true) : undefined;
}

function mp3(view) {
  const tagBytes = says(view, 0, "ID3") ? 10 + [6, 7, 8, 9].reduce((size, at) => 128 * size + view.getUint8(at), 0) : 0;
  const header = view.getUint32(tagBytes);
  const isFrame = header >>> 21 === 0x7ff && (header >>> 17) & 3;
  return isFrame ? MPEG_RATES[(header >>> 10) & 3] / MPEG_DIVISORS[(header >>> 19) & 3] : undefined;
}
