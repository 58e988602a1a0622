// One view for each operator, on something that people can see.

import { PICTURE, SOUND } from "../files.js";
import { scriptView } from "../script-view.js";

export default [
  {
    id: "spectrogram",
    tab: "Spectrogram",
    title: "See a sound",
    summary: "DFT turns each short frame of a sound into its pitches, many frames in each call.",
    script: "spectrogram.py",
    fileKind: SOUND,
  },
  {
    id: "pooling",
    tab: "Pooling",
    title: "Shrink a picture",
    summary: "MaxPool keeps the brightest value of each window, so thin lines and lone points survive.",
    script: "pooling.py",
    fileKind: PICTURE,
  },
  {
    id: "race",
    tab: "Race",
    title: "Race NumPy",
    summary: "FusedGemm multiplies two matrices and applies an activation. NumPy does the same, in this same tab.",
    script: "race.py",
  },
  {
    id: "quantized",
    tab: "8-bit",
    title: "Multiply in 8 bits",
    summary: "MatMulInteger works on numbers rounded to bytes. See what that does to the time and to the result.",
    script: "quantized.py",
  },
  {
    id: "normalization",
    tab: "Normalization",
    title: "Bring rows to one scale",
    summary: "SkipSimplifiedLayerNormalization adds a skip connection and divides each row by its root mean square.",
    script: "normalization.py",
  },
].map(scriptView);
