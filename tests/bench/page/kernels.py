"""What the page and the README say of single kernels as a whole."""

from ..drawn import FAMILIES, SHAPES_PER_FAMILY
from ..goals import LOSS_FLOOR_MS, against_peers, gpu_ms
from ..report import OUR_SIDES, by_family, number
from .cells import PLAIN, cards, losses_sentences, paragraph, slower_rows, standing_sentences, table, times
from .runs import rows_of


def headline_rows(runs):
    return rows_of(runs, "drawn") or rows_of(runs, "wide")


def against_ort_too(rows):
    """A shape on which jax-js is the only peer flatters us."""
    standing = against_peers([row for row in rows if gpu_ms(row["results"].get("ort"))], PLAIN)
    if 0 < standing["compared"] < against_peers(rows, PLAIN)["compared"]:
        mean = number(standing["geometric_mean"])
        yield f"The mean is {mean}× on the {standing['compared']} that ONNX Runtime Web runs on the GPU."


def headline(runs):
    rows = headline_rows(runs)
    origin = "drawn at random from real models' ranges" if rows[0]["group"] == "drawn" else "that it was tuned on"
    opening = f"**Single kernels.** Over {{}} shapes {origin}, wgkernels"
    plain, ours = (len(slower_rows(rows, side)) or "none" for side in (PLAIN, "ours"))
    sentences = [
        *standing_sentences(rows, opening, "the faster of ONNX Runtime Web and jax-js"),
        *against_ort_too(rows),
        f"The means are geometric, of GPU time on {cards(row['run'] for row in rows)}.",
        f"It is slower on {plain} of them without matrices, and on {ours} with them.",
    ]
    return paragraph(" ".join(sentences))


def by_operator(rows):
    def line(name, part):
        plain, ours = (against_peers(part, side) for side in (PLAIN, "ours"))
        figures = [times(plain[key]) for key in ("geometric_mean", "median", "least")]
        losses = str(len(slower_rows(part, PLAIN)))
        return [name, str(plain["compared"]), *figures, losses, times(ours["geometric_mean"]), times(ours["median"])]

    header = ["operator", "shapes", "mean lead", "median", "least", "losses", "mean with matrices", "median with them"]
    return table(header, [line(*each) for each in by_family(rows).items()])


def overview(runs):
    if rows := rows_of(runs, "drawn"):
        yield "## By operator"
        yield paragraph(
            f"Without subgroup matrices, on the [shapes](#drawn) of the seed {rows[0]['run']['seed']}. "
            + " ".join(losses_sentences(rows))
        )
        yield by_operator(rows)


def no_loss_cells(rows):
    losses = [", ".join(loss["name"] for loss in against_peers(rows, side)["losses"]) for side in reversed(OUR_SIDES)]
    must = f"must: no loss where a peer takes over {LOSS_FLOOR_MS * 1000:.0f} µs"
    return [must, *(f"**missed: {names}**" if names else "met" for names in losses)]


def ranges():
    def line(family):
        stated = "; ".join(f"{name.replace('_', ' ')}: {values}" for name, values in family.ranges.items())
        return [family.name, family.models, stated]

    yield paragraph(
        f"Each operator has {SHAPES_PER_FAMILY} shapes. Each range is cut into as many parts, evenly by octaves, and "
        "each part gives a value to one shape. `tests/bench/drawn.py` builds the calls from them."
    )
    yield table(["operator", "sizes as in", "ranges"], list(map(line, FAMILIES)))
