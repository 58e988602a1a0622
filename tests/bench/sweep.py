"""Runs the TRIALS of sweep files: one line a trial, then the best for each case."""

import runpy
import time
from contextlib import ExitStack
from pathlib import Path

from .goals import scores
from .report import describe_adapter, describe_ceilings, describe_result
from .trials import MATRIX_FEATURES

SAMPLES = 3
BEST_SHOWN = 5


def load_trials(path):
    """A file's trials, gathered by case so that each case's arrays are made once."""
    by_case = {}
    try:
        for trial in runpy.run_path(str(path))["TRIALS"]:
            if trial.package and not Path(trial.package).is_dir():
                raise NotADirectoryError(f"no package is at {trial.package}")
            by_case.setdefault(trial.case, []).append(trial)
    except Exception as error:  # The other files should still have their turn.
        print(f"== {path.name} FAILED to load: {error!r}")
        return []
    return [trial for trials in by_case.values() for trial in trials]


def describe_trial(trial, result):
    words = [result.get("variant") or trial.variant or "default"]
    words += [f"{name}={value}" for name, value in (trial.tunables or {}).items()]
    words += ["-matrices" if feature in MATRIX_FEATURES else f"-{feature}" for feature in trial.without]
    words += [f"[{Path(trial.package).name}]"] if trial.package else []
    return f"{' '.join(words)} | {describe_result(result)}"


def sweep_file(session, trials, ceilings, options, say):
    deadline = time.monotonic() + options.seconds
    done = {}
    for index, trial in enumerate(trials):
        if time.monotonic() > deadline:
            say(f"Out of time: {len(trials) - index} of {len(trials)} trials were not run.")
            break
        result = session.ours(trial, samples=options.samples or SAMPLES)
        if "ms" in result:
            result["scores"] = scores(trial.case, result["ms"], {}, ceilings)
        done.setdefault(trial.case, []).append((trial, result))
        say(f"{trial.case.name} | {describe_trial(trial, result)}")
    for case, outcomes in done.items():
        right = sorted((pair for pair in outcomes if pair[1]["status"] == "ok"), key=lambda pair: pair[1]["ms"])
        say(f"Best for {case.name} ({len(right)} of {len(outcomes)} ran and were right):")
        for trial, result in right[:BEST_SHOWN]:
            say(f"  {describe_trial(trial, result)}")


def sweep(session, files, options):
    """`files` maps each path to its trials."""
    ceilings = session.ceilings(["copy"])
    for path, trials in files.items():
        with ExitStack() as stack:
            copy = stack.enter_context((options.out / f"{path.stem}.txt").open("w")) if options.out else None

            def say(line, copy=copy):
                print(line)
                if copy:
                    print(line, file=copy, flush=True)

            start = time.monotonic()
            say(f"== {path.name} on {describe_adapter(session.adapter)}\n{describe_ceilings(ceilings)}")
            sweep_file(session, trials, ceilings["rates"], options, say)
            say(f"== {path.name} took {time.monotonic() - start:.1f} s")
