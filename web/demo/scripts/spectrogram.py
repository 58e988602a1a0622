import numpy as np
import page
import samples

import wgkernels as wk

size = 512  # Longer frames sharpen pitch and blur time.
sound, rate = samples.sound()
starts = np.linspace(0, len(sound), 600, dtype=int)
padded = np.pad(sound, size // 2 + 1)
frames = padded[starts[:, None] + np.arange(size)]
frames *= np.hanning(size)

spectra = await wk.fft.rfft(frames)  # On the GPU.

decibels = 20 * np.log10(np.abs(spectra) + 1e-9)
page.heat_map(
    "Loudness by time and pitch",
    decibels.T.clip(decibels.max() - 70),
    x=("0 s", f"{len(sound) / rate:.1f} s"),
    y=("0", f"{rate // 2000} kHz"),
)
error = np.abs(spectra - np.fft.rfft(np.float64(frames)))
gap = f"{error.max():.1e}"
page.facts({"Frames": len(frames), "Largest gap to NumPy": gap})
page.player(sound, rate)
