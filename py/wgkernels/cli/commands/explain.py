"""Show which variant a call would run on a kind of GPU, why, and its WGSL. Needs no browser."""

import argparse
import io
import json
import re
import sys
from pathlib import Path
from typing import Any

from wgkernels.cases.reading import read_cases
from wgkernels.cli.errors import CommandError
from wgkernels.package import Package, load_folder
from wgkernels.package.case_files import CASE_FILES, read_case_file
from wgkernels.package.folder import find_package
from wgkernels.plan import Explanation, Request, Spec, explain
from wgkernels.plan.profiles import PROFILES
from wgkernels.wording import suggestion

# The second form is the one that messages use. The first needs no quotes in a shell.
_SPEC = re.compile(r"(\w+)(?::([\d, ]*)|\[([\d, ]*)\])?", re.ASCII)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no --input, the call is that of --case, or of the package's first case."
    parser.add_argument("package", metavar="PACKAGE", help="a folder or a built-in op id")
    for flag, parse, metavar, meaning in (
        ("--input", _input, "PORT=DTYPE:SHAPE", "an input, such as A=float32:512,768"),
        ("--output", _output, "PORT[=DTYPE:SHAPE]", "an optional output, or one whose shape the caller gives"),
        ("--attr", _setting, "NAME=VALUE", "an attribute, in JSON or as a bare word"),
        ("--arg", _setting, "NAME=VALUE", "a scalar argument"),
        ("--tunable", _setting, "NAME=VALUE", "a tunable"),
    ):
        parser.add_argument(flag, type=parse, action="append", default=[], metavar=metavar, help=meaning)
    parser.add_argument("--case", metavar="NAME", help="start from this case of test.json or bench.json")
    parser.add_argument("--variant", metavar="ID", help="force this variant")
    parser.add_argument("--device", choices=PROFILES, default="default", help="the kind of GPU (default: featureless)")
    parser.add_argument("--json", action="store_true", help="print the explanation as JSON")


def execute(options: argparse.Namespace) -> int:
    folder = find_package(options.package)
    package = load_folder(folder)
    base = Request({}) if options.input and not options.case else _case_request(folder, package, options.case)
    request = Request(
        inputs={**base.inputs, **dict(options.input)},
        attrs={**base.attrs, **dict(options.attr)},
        args={**base.args, **dict(options.arg)},
        outputs={**base.outputs, **dict(options.output)},
        variant=options.variant,
        tunables={**base.tunables, **dict(options.tunable)},
    )
    explanation = explain(package, request, PROFILES[options.device])

    if options.json:
        print(
            json.dumps({"op_id": package.op_id, "device": options.device, **_as_dict(request, explanation)}, indent=2)
        )
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):  # A shader's comments may hold what the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    inputs = ", ".join(f"{name} {spec}" for name, spec in request.inputs.items())
    print(f"{package.op_id}({inputs}) on the {options.device} device\n{explanation}")
    for step in explanation.passes:
        print(f"\npass {step.name}")
        for number, line in enumerate(step.wgsl.split("\n"), 1):
            print(f"{number:>4}  {line}".rstrip())
    return 0


def _case_request(folder: Path, package: Package, name: str | None) -> Request:
    files = [read_case_file(folder, file) for file in CASE_FILES if (folder / file).exists()]
    cases = [case for root in files for case in read_cases(root, package)]
    for case in cases:
        if name in (None, case.name):
            return case.request()
    if name is not None:
        raise CommandError(f"{package.op_id} has no case {name!r}. {suggestion(name, [case.name for case in cases])}")
    return Request({})


def _as_dict(request: Request, explanation: Explanation) -> dict[str, Any]:
    return {
        "inputs": {name: spec._asdict() for name, spec in request.inputs.items()},
        "outputs": {name: spec._asdict() for name, spec in explanation.outputs.items()},
        "variant": explanation.variant,
        "eligible": explanation.eligible,
        "rejected": dict(explanation.rejected),
        "passes": [{"name": step.name, "dispatch": step.dispatch, "wgsl": step.wgsl} for step in explanation.passes],
    }


def _input(text: str) -> tuple[str, Spec]:
    name, _, written = text.partition("=")
    match = _SPEC.fullmatch(written)
    if match is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not like A=float32:512,768")
    try:
        return name, Spec([int(size) for size in (match[2] or match[3] or "").split(",") if size.strip()], match[1])
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r}: {error}") from None


def _output(text: str) -> tuple[str, Spec | None]:
    return _input(text) if "=" in text else (text, None)


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not like NAME=VALUE")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value
