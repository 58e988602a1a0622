"""The figures of one run. Each is printed as it comes and, with --json, saved."""

import json

from . import peers, report

SAMPLES = 5


class Record:
    def __init__(self, options):
        self._path = options.json
        self.figures = {
            "format": 1,
            "small": options.small,
            "profiled": options.profile,
            "both_sides": options.both_sides,
            "seed": options.seed,
            "samples": options.samples or SAMPLES,
            "peers": {peer: peers.version_and_build(peer) for peer in options.peers},
            "rows": [],
            "runtime": [],
        }

    def set_adapter(self, adapter):
        if "adapter" not in self.figures:
            print(report.describe_adapter(adapter))
        self.figures["adapter"] = adapter

    def set_ceilings(self, ceilings):
        print(report.describe_ceilings(ceilings))
        self.figures["ceilings"] = ceilings

    def add_row(self, row):
        print(report.describe_row(row))
        self.figures["rows"].append(row)
        self._save()

    def add_overheads(self, overheads):
        for overhead in overheads:
            if self.figures["adapter"]["software"] and "met" in overhead:
                overhead["met"] = None
            print(report.describe_overhead(overhead))
            self.figures["runtime"].append(overhead)
            self._save()

    def _save(self):
        if self._path:
            draft = self._path.with_name(self._path.name + ".tmp")
            draft.write_text(json.dumps(self.figures, indent=1))
            draft.replace(self._path)
