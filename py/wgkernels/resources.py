"""Where the built-in kernel packages and the web files are."""

from pathlib import Path

PACKAGE: Path = Path(__file__).resolve().parent

# A wheel holds both folders inside the package; a checkout keeps them at its top level.
CHECKOUT: Path | None = None if (PACKAGE / "web").is_dir() else PACKAGE.parents[1]

KERNELS: Path = (CHECKOUT or PACKAGE) / "kernels"
WEB: Path = (CHECKOUT or PACKAGE) / "web"
