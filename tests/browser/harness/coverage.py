"""Fails if a variant of a built-in package ran on no adapter.

Usage: python -m tests.browser.harness.coverage LOG...   where `pytest --variant-log=LOG` wrote each LOG.
"""

import json
import sys
import tomllib
from pathlib import Path

OTHER_HARDWARE = Path(__file__).parents[1] / "other_hardware.toml"


def write_log(path, adapter, variants_run):
    path.write_text(json.dumps({"adapter": adapter, "variants": sorted(variants_run)}, indent=1), encoding="utf-8")


def find_problems(declared, ran, excused):
    """Each argument is a set of (op, variant)."""
    ran = ran | {(f"ai.onnx.{op}", variant) for op, variant in ran}
    faults = {
        "ran on no adapter": declared - ran - excused,
        f"is in {OTHER_HARDWARE.name} but does not exist": excused - declared,
    }
    return [f"{op} {variant} {fault}" for fault, pairs in faults.items() for op, variant in sorted(pairs)]


def main(log_paths):
    from wgkernels.package import builtin_ids, load_builtin

    declared = {(op, variant.id) for op in builtin_ids() for variant in load_builtin(op).variants}
    listed = tomllib.loads(OTHER_HARDWARE.read_text(encoding="utf-8"))
    excused = {(op, variant) for op, reasons in listed.items() for variant in reasons}
    ran = set()
    for path in log_paths:
        log = json.loads(Path(path).read_text(encoding="utf-8"))
        print(f"{len(log['variants'])} variants ran on {log['adapter']}")
        ran.update(map(tuple, log["variants"]))

    problems = find_problems(declared, ran, excused)
    print(f"{len(declared)} variants are built in, of which {len(excused)} need other hardware", *problems, sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
