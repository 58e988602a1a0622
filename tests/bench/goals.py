"""What a row of the benchmark is held to. Cards differ, so nearly every goal is a ratio within one run."""

from dataclasses import dataclass, field
from statistics import geometric_mean, median

from .cases import Case

PEER_NAMES = {"ort": "ORT", "jax": "jax-js", "ort_capture": "ORT capture", "wllama": "wllama", "numpy": "NumPy"}
PLAIN_ORT = "ort_without_matrices"  # Shown beside ours, but leads and goals are against the peers at their best.
LEAST_MEAN_LEAD = 4  # Over the faster peer, on the wide rows.
CORE_AIMS = {"ours_without_matrices": 4, "ours": 5}  # The same mean, on the core operators' drawn shapes.
LOSS_FLOOR_MS = 0.02  # Below this a pass is mostly fixed cost, and a loss is not counted.
# Peers sum in f16 and take twiddles from the GPU's sine. That is recorded; only a gross error voids their time.
PEER_TOLERANCE = 0.05
NOT_MEASURED = {"status": "skipped"}
MOST_DIGITS = 17  # Neighbouring floats can be the same percentage, however many digits are shown.
# Each score's wording, and its usual number of digits.
FORMATS = {
    "ort": ("{:.{}g}x ORT", 3),
    "jax": ("{:.{}g}x jax-js", 3),
    "numpy": ("{:.{}g}x NumPy", 3),
    "peer": ("{:.{}g}x the faster peer", 3),
    "copy": ("{:.{}%} of copy", 0),
    "dot": ("{:.{}%} of packed dot", 0),
    "baseline": ("{:.{}%} of its baseline", 0),
    "tera": ("{:.{}g} TOP/s", 3),
}


@dataclass(frozen=True)
class Goal:
    """The least value of one of the scores in FORMATS."""

    score: str
    least: float

    def judge(self, scores):
        """`met` is None where the score could not be had, such as a ratio to a peer that was skipped."""
        value = scores.get(self.score)
        return {
            "goal": self.worded(self.least),
            "reached": None if value is None else self.worded(value),
            "met": None if value is None else value >= self.least,
        }

    def worded(self, value):
        """A near miss gets as many digits as it takes not to read like the goal."""
        wording, usual = FORMATS[self.score]
        for digits in range(usual, MOST_DIGITS + 1):
            if value >= self.least or wording.format(value, digits) != wording.format(self.least, digits):
                break
        return wording.format(value, digits)


@dataclass(frozen=True)
class Row:
    case: Case
    must: Goal | None = None
    aim: Goal | None = None
    must_without_matrices: Goal | None = None  # If it differs from `must`.
    aim_without_matrices: Goal | None = None
    baseline: Case | None = None  # An earlier row's case, whose rate this one should keep.
    has_peers: bool = True
    tunables: dict | None = field(default=None, hash=False)
    label: str = ""  # Tells apart rows of one case.
    family: str = ""  # Of a drawn shape.
    queued: int = 0  # If set, the time is the wall time of one call among this many, each fed by the last.
    too_slow: str = ""  # A peer that is not run, because it would hold the GPU for seconds or minutes.
    source: str = ""  # Where the shape comes from.


def is_acceptable(result):
    """Work that we say we cannot do is no fault of the kind that fails a run."""
    return result["status"] in ("ok", "absent", "refused")


def gpu_ms(result):
    """A contender's time, if it ran on the GPU and was right."""
    return result["ms"] if result and result["status"] == "ok" else None


def faster_peer_ms(results):
    return min(filter(None, [gpu_ms(results.get(peer)) for peer in PEER_NAMES]), default=None)


def lead(results, side):
    """The faster peer's time over that of one of our sides. Where matrices make no difference, there is only "ours"."""
    peer_ms, our_ms = faster_peer_ms(results), gpu_ms(results.get(side, results["ours"]))
    return peer_ms / our_ms if peer_ms and our_ms else None


def against_peers(rows, side):
    """How one of our sides stands against the faster peer, over the rows that a peer ran on the GPU."""
    ratios, losses, missing = [], [], []
    for row in rows:
        results = row["results"]
        peer_ms, our_ms = faster_peer_ms(results), gpu_ms(results.get(side, results["ours"]))
        if not our_ms and results.get(side) != NOT_MEASURED:
            missing.append(row["name"])
        elif our_ms and peer_ms:
            ratios.append(peer_ms / our_ms)
            if our_ms >= peer_ms > LOSS_FLOOR_MS:
                losses.append({"name": row["name"], "ratio": peer_ms / our_ms})
    return {
        "geometric_mean": geometric_mean(ratios) if ratios else None,
        "median": median(ratios) if ratios else None,
        "least": min(ratios, default=None),
        "compared": len(ratios),
        "losses": losses,
        "without_our_time": missing,
    }


def scores(case, ms, results, ceilings, baseline_tera=None):
    """Every score that can be had for our time `ms`, given the peers' `results`."""

    def ratio(value, base):
        return value / base if value and base else None

    tera = ratio(case.operations, ms * 1e9)
    found = {
        "tera": tera,
        "copy": ratio(case.nbytes / ms / 1e6, ceilings.get("copy")),
        "dot": ratio(tera, ceilings.get("packed_dot")),
        "ort": ratio(gpu_ms(results.get("ort")), ms),
        "peer": ratio(faster_peer_ms(results), ms),
        "baseline": ratio(tera, baseline_tera),
    }
    return {name: value for name, value in found.items() if value is not None}
