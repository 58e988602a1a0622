"""Every file that the figures decide, with its text."""

import re
from pathlib import Path

from . import charts, markdown
from .runs import dump_runs

CHECKOUT = Path(__file__).parents[3]
KEPT = Path(__file__).with_name("figures.json")
README = CHECKOUT / "README.md"
PAGE = CHECKOUT / "docs" / "performance.md"

METHOD = "\n## Method\n"
HEADLINE = re.compile(r"(?<=<!-- headline -->\n).*?(?=<!-- /headline -->)", re.DOTALL)


def generated_files(runs):
    _, heading, method = PAGE.read_text("utf-8").partition(METHOD)
    return {
        KEPT: dump_runs(runs),
        PAGE: markdown.page(runs) + heading + method,
        PAGE.with_name(markdown.CEILING_CHART): charts.against_the_ceiling(runs),
        PAGE.with_name(markdown.LEAD_CHART): charts.against_the_peers(runs),
        README: HEADLINE.sub(lambda _: markdown.headline(runs) + "\n", README.read_text("utf-8")),
    }
