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
        from kernels.catalogue import write_archive

        archive = Path(self._folder.name, "kernels.zip")
        write_archive(archive)
        build_data["force_include"][str(archive)] = "wgkernels/kernels.zip"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
