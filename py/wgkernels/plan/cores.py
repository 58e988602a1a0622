"""How many workgroups keep a GPU busy. WebGPU does not say, so it is guessed from the adapter's names.

The names are Chromium's. Safari calls every GPU "apple", and Firefox names none. Each stands for chips of several
sizes, so a guess is the middle of those that are common, in units of about 128 lanes.
"""

_BY_VENDOR = {
    "nvidia": 128,  # Chromium has no name for the architecture of a data centre's chip.
    "amd": 32,
    "apple": 16,
    "intel": 8,
    "qualcomm": 8,
    "arm": 8,
    "samsung": 8,
    "img-tec": 8,
}
_BY_ARCHITECTURE = {
    **{("nvidia", name): 16 for name in ("fermi", "kepler", "maxwell", "pascal", "turing")},
    **{("nvidia", name): 40 for name in ("ampere", "lovelace", "blackwell")},
    ("amd", "gcn-5"): 8,  # Mostly within processors.
    ("intel", "gen-12hp"): 32,  # Arc cards.
    ("intel", "xe-2hpg"): 32,
}
_UNNAMED = 32
_SOFTWARE = 4


def guess_cores(vendor: str, architecture: str, is_fallback: bool) -> int:
    if is_fallback:
        return _SOFTWARE
    return _BY_ARCHITECTURE.get((vendor, architecture)) or _BY_VENDOR.get(vendor, _UNNAMED)
