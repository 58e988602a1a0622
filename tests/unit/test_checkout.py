"""A checkout generates the built-in packages by itself."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from wgkernels import PackageError
from wgkernels.checkout import generated_kernels

GENERATOR = """
import shutil, sys
shutil.copy("kernels/sources/main.wgsl", sys.argv[1])
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "kernels/sources").mkdir(parents=True)
    (tmp_path / "kernels/__init__.py").touch()
    (tmp_path / "kernels/__main__.py").write_text(GENERATOR)
    (tmp_path / "kernels/sources/main.wgsl").write_text("first")
    return tmp_path / "kernels/sources/main.wgsl"


def test_an_edit_takes_effect_and_leaves_a_running_process_its_files(tmp_path, source):
    first = generated_kernels(tmp_path)
    source.write_text("other")
    second = generated_kernels(tmp_path)
    assert [file.read_text() for file in (first, second)] == ["first", "other"]


def test_builds_that_have_long_been_unused_are_removed(tmp_path, source):
    os.utime(generated_kernels(tmp_path), (0, 0))
    source.write_text("other")
    latest = generated_kernels(tmp_path)
    assert list(latest.parent.iterdir()) == [latest]


def test_several_may_generate_at_once(tmp_path, source):
    with ThreadPoolExecutor() as pool:
        (file,) = set(pool.map(generated_kernels, [tmp_path] * 4))
    assert list(file.parent.iterdir()) == [file]


def test_a_mistake_in_the_sources_is_shown_and_leaves_nothing(tmp_path, source):
    (tmp_path / "kernels/__main__.py").write_text(GENERATOR + "misspelt()")
    with pytest.raises(PackageError, match="name 'misspelt' is not defined"):
        generated_kernels(tmp_path)
    assert not list((tmp_path / "build/kernels").iterdir())
