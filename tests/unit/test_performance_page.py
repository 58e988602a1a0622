"""The performance page says what the benchmark measured."""

import json
from xml.etree import ElementTree

import pytest

from tests.bench.goals import NOT_MEASURED, PLAIN_ORT
from tests.bench.page import charts, markdown
from tests.bench.page.files import KEPT, README, generated_files
from tests.bench.page.runs import dump_runs, merge, read_runs

MISSED = {"goal": "8x ORT", "reached": "0.5x ORT", "met": False}


def row(name, ours, ort, group="wide", **more):
    results = {"ours": {"status": "ok", "ms": ours, **more}, "ort": {"status": "ok", "ms": ort}}
    return {"group": group, "name": name, "op": "a.B", "dtype": "f32", "bytes": 10**9, "results": results}


def record(*rows, copy=1000, software=False):
    adapter = {"software": software, "browser": "HeadlessChrome/156.0"}
    facts = {"small": False, "adapter": adapter, "peers": {"ort": "1"}, "samples": 5, "runtime": []}
    return facts | {"ceilings": {"rates": {"copy": copy}}, "rows": rows}


@pytest.fixture
def read(tmp_path):
    def read(text, card=None):
        (tmp_path / "figures.json").write_text(text if isinstance(text, str) else json.dumps(text), "utf-8")
        return read_runs(tmp_path / "figures.json", card)

    return read


def test_the_page_is_in_step_with_its_figures():
    runs = merge(read_runs(KEPT, None))
    stale = [path.name for path, text in generated_files(runs).items() if path.read_text("utf-8") != text]
    assert not stale, "Run `python -m tests.bench.page`."
    assert markdown.headline(runs) in README.read_text("utf-8")


def test_later_rows_replace_earlier_ones_in_place_and_keep_their_own_card(read):
    earlier = read(record(row("a", 9, 9), row("b", 2, 16)), "Old")
    runs = merge([*earlier, *read(record(row("a", 4, 2, must=MISSED), copy=500), "New")])
    page = markdown.page(runs)
    loss = "| a | 4000 | 2000 | **0.5×** | 50% | 8× ORT: **missed, 0.5×** | New |"
    assert f"{loss}\n| b | 2000 | 16000 | 8× | 50% |  | Old |" in page
    assert "**2× as fast**" in page and "slower on 1 of them without" in " ".join(page.split())
    assert markdown.page(merge(read(dump_runs(runs)))) == page


def test_jobs_lead_the_page_and_the_headline_names_each_loss(read):
    split = {"Python": 1, "compiling": 2, "waiting": 3}
    refused = row("c", None, 9, "jobs", status="refused", must={"goal": "1x ORT", "reached": None, "met": False})
    jobs = record(row("a", 6, 3, "jobs", split=split), row("b", 1, 18, "jobs"), refused)
    runs = merge([*read(record(row("kernel", 1, 2)), "Old"), *read(jobs, "New")])
    first, second = (" ".join(text.split()) for text in markdown.headline(runs).split("\n\n"))
    assert "**3× as fast**" in first and first.endswith("on New. It is slower on a (0.5×). It has no result for c.")
    assert "**2× as fast**" in second
    page = markdown.page(runs)
    assert page.index("| a | 6 | 3 | **0.5×** | 1 + 2 + 3 |  |") < page.index("| kernel |")
    assert "| c | cannot open | 9 |  |  | 1× ORT: **missed** |" in page


def test_an_array_program_is_shown_beside_numpy_and_jax(read):
    times = {"ours": 0.5, "numpy": 10, "jax": 0.25}
    results = {side: {"status": "ok", "ms": ms} for side, ms in times.items()}
    runs = merge(read(record(row("kernel", 1, 2), {"group": "arrays", "name": "heat", "results": results}), "Card"))
    assert "| heat | 0.5 | 10 | 0.25 | 20× | **0.5×** |" in markdown.page(runs)


def test_the_headline_names_a_job_that_loses_only_without_matrices(read):
    job = row("a", 1, 4, "jobs")
    job["results"]["ours_without_matrices"] = {"status": "ok", "ms": 8}
    headline = " ".join(markdown.headline(merge(read(record(job, row("kernel", 1, 2)), "New"))).split())
    assert "is **0.5× as fast** as the fastest peer without subgroup matrices" in headline
    assert "and 4× with them" in headline and "It is slower on a (0.5×)." in headline


def test_a_run_on_one_side_claims_nothing_of_the_other(read):
    jobs = read(record(row("a", 1, 4, "jobs")) | {"both_sides": False}, "New")
    runs = merge([*read(record(row("kernel", 1, 2)), "New"), *jobs])
    headline = " ".join(markdown.headline(runs).split("\n\n")[0].split())
    assert "**4× as fast** as the fastest peer with subgroup matrices" in headline and "no result" not in headline
    assert "| a | not measured | 4, ORT | 4× |" in markdown.page(runs)


def test_the_headline_is_of_the_latest_seeds_shapes_alone(read):
    def drawn(seed, **leads):
        rows = [row(name, 1, lead, "drawn") | {"family": name.split("_")[0]} for name, lead in leads.items()]
        return read(record(*rows, row("tuned", 1, 100)) | {"seed": seed}, "New")

    runs = merge([*drawn(1, DFT_a=50), *drawn(2, DFT_b=16, Conv_a=0.5, Conv_b=1)])
    page = " ".join(markdown.page(runs).split())
    assert "Over 3 shapes drawn at random" in page and "**2× as fast**" in page and "median without them is 1×" in page
    assert "of the seed 2. It is slower on Conv_a (0.5×)." in page and "DFT_a" not in page
    assert "| Conv | 2 | **0.707×** | **0.75×** | **0.5×** | 1 |" in page


def test_a_bar_is_the_ceilings_time_over_its_own(read):
    chart = charts.against_the_ceiling(merge(read(record(row("a < b", 2, 8, "targets")), "R&D")))
    widths = {element.get("class"): element.get("width") for element in ElementTree.fromstring(chart)}
    assert float(widths["ours"]) == 4 * float(widths["ort"]) == 520 / 2


@pytest.mark.parametrize("plain_ort", [{"status": "ok", "ms": 16}, NOT_MEASURED])
def test_only_contenders_in_the_legend_get_a_bar(read, plain_ort):
    target = row("a", 2, 8, "targets")
    target["results"][PLAIN_ORT] = plain_ort
    chart = ElementTree.fromstring(charts.against_the_ceiling(merge(read(record(target), "Card"))))
    assert PLAIN_ORT not in {element.get("class") for element in chart}


def test_a_target_that_no_peer_ran_has_no_bars(read):
    alone = row("alone", 2, 8, "targets")
    alone["results"] |= {"ort": NOT_MEASURED, "jax": NOT_MEASURED}
    runs = merge(read(record(row("raced", 2, 8, "targets"), alone), "Card"))
    chart = ElementTree.fromstring(charts.against_the_ceiling(runs))
    assert [element.text for element in chart if element.get("class") == "case"] == ["raced"]


@pytest.mark.parametrize("software, card, message", [(True, "A", "mean nothing"), (False, None, "--card")])
def test_figures_that_would_mislead_are_refused(read, software, card, message):
    with pytest.raises(ValueError, match=message):
        read(record(software=software), card)
