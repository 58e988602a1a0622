"""Puts the packages that kernels/ generates into the wheel."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateKernels(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = TemporaryDirectory()
        if version == "editable":  # A checkout generates them as it runs.
            return
        sys.path.insert(0, self.root)
        from kernels.catalogue import write_packages

        write_packages(Path(self._folder.name))
        build_data["force_include"][self._folder.name] = "wgkernels/kernels"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
