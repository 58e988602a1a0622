import numpy as np
import page
import samples

import wgkernels as wk

size = 512  # Longer frames sharpen pitch and blur time.
sound, rate = samples.sound()
hop = np.clip(len(sound) // 600, 1, size // 2)
starts = np.arange(0, len(sound), hop)[:, None]
padded = np.pad(sound, size // 2)
window = np.float32(np.hanning(size) * 4 / size)

# A column shows the loudest of its frames, so no click is lost.
group = max(len(starts) // 600, 1)
columns, gap, step = [], 0, 100 * group
for at in range(0, len(starts), step):
    frames = padded[starts[at : at + step] + np.arange(size)]
    frames *= window
    spectra = await wk.fft.rfft(frames)  # On the GPU.
    firsts = range(0, len(frames), group)
    columns += [np.maximum.reduceat(abs(spectra), firsts)]
    want = np.fft.rfft(np.float64(frames[firsts]))
    gap = max(gap, abs(spectra[firsts] - want).max())

page.heat_map(
    "Loudness by time and pitch",
    20 * np.log10(np.vstack(columns).T + 1e-9),
    x=(0, len(sound) / rate, "s"),
    y=(0, rate / 2000, "kHz"),
    scale=(-80, 0, "dB"),
)
gap = f"{gap:.1e}"
page.facts({"Frames": len(starts), "Largest gap to NumPy": gap})
page.player(sound, rate)
