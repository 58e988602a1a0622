"""Where the built-in kernel packages and the web files are."""

from functools import cache
from pathlib import Path

PACKAGE: Path = Path(__file__).resolve().parent

# A wheel holds both inside the package; a checkout keeps their sources at its top level.
CHECKOUT: Path | None = None if (PACKAGE / "web").is_dir() else PACKAGE.parents[1]

WEB: Path = (CHECKOUT or PACKAGE) / "web"


@cache
def kernels_archive() -> Path:
    """A zip file with a folder for each op id, and `_shared` beside them."""
    if CHECKOUT is None:
        return PACKAGE / "kernels.zip"
    from wgkernels.checkout import generated_kernels  # An installed wheel should not wait for its imports.

    return generated_kernels(CHECKOUT)
