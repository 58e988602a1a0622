"""Exports or downloads real models into the cache, and prints their folders. What is there already is kept.

  python -m tests.models.export                  all of them
  python -m tests.models.export whisper piper    some

The first export installs PyTorch and the exporters into an environment of their own, which takes several GB.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.support.onnx_models import cached_file, minilm
from wgkernels.cli import cache
from wgkernels.cli.errors import CommandError

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
EXPORTERS = [
    *("torch==2.13.0", "transformers==4.57.6", "optimum-onnx==0.1.0", "onnxruntime-genai==0.18.0"),
    *("onnxruntime", "onnxscript", "pillow", "sentencepiece"),
]
# Optimum cannot use this version, and onnxruntime-genai's builder needs it.
BUILDERS_TRANSFORMERS = "transformers==5.27.1"
KOKORO_JS = (
    "kokoro-js",
    "1.2.1",
    "oq0HZJWis3t8lERkMJh84WLU86dpYD0EuBPtqYnLlQzyFP1OkyBRDcweAqCfhNOpltyN9j/azp1H6uuC47gShw==",
)


def run(*command, **options):
    if subprocess.run(command, stdout=sys.stderr, **options).returncode:
        raise CommandError(f"`{' '.join(map(str, command))}` failed.")


def python_of(environment):
    return environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def install_exporters(environment):
    run(sys.executable, "-m", "venv", environment)
    install = [python_of(environment), "-m", "pip", "install", "--quiet"]
    run(*install, *EXPORTERS)
    run(*install, "--target", environment / "for-builder", BUILDERS_TRANSFORMERS)


def exporters():
    return cache.entry("exporters", install_exporters)


def run_exporter(*arguments, for_builder=False):
    """The checkout stays off its path, since transformers would take our `kernels` for Hugging Face's."""
    path = str(exporters() / "for-builder") if for_builder else ""
    run(python_of(exporters()), "-P", *arguments, env=os.environ | {"PYTHONPATH": path})


def by_builder(model, precision, folder, **options):
    """With onnxruntime-genai's builder, for WebGPU. `model` is a name on the Hub, or the Path of a checkpoint."""
    source = "--input" if isinstance(model, Path) else "--model_name"
    command = ["-m", "onnxruntime_genai.models.builder", source, model]
    command += ["--precision", precision, "--execution_provider", "webgpu", "--output", folder]
    extras = [f"{name}={str(value).lower()}" for name, value in ({"hf_token": False} | options).items()]
    with tempfile.TemporaryDirectory() as scratch:
        run_exporter(*command, "--cache_dir", scratch, "--extra_options", *extras, for_builder=True)


def seeded_by_builder(model_type, folder, **options):
    script = Path(__file__).with_name("seeded_checkpoint.py")
    with tempfile.TemporaryDirectory() as checkpoint:
        run_exporter(script, model_type, SMOLLM, checkpoint, for_builder=True)
        by_builder(Path(checkpoint), "int4", folder, **options)


def by_optimum(model, task, folder):
    run_exporter("-m", "optimum.commands.optimum_cli", "export", "onnx", "--model", model, "--task", task, folder)


def optimized_minilm(folder):
    command = ["-m", "onnxruntime.transformers.optimizer", "--model_type", "bert"]
    run_exporter(*command, "--input", minilm(), "--output", folder / "model.onnx")


def as_published(repository, pattern, folder):
    from huggingface_hub import snapshot_download

    snapshot_download(repository, allow_patterns=pattern, local_dir=folder)


def kokoro_voice():
    """The file of a voice, from the npm package of Kokoro's makers."""

    def fetch(path):
        path.write_bytes(dict(cache._npm_files(*KOKORO_JS))[f"voices/{path.name}"])

    return cached_file("af_heart.bin", fetch)


# Each fills the folder that it is given.
RECIPES = {
    "smol-int4": partial(by_builder, SMOLLM, "int4"),
    "smol-int4-untied": partial(by_builder, SMOLLM, "int4", shared_embeddings=False),
    "smol-fp16": partial(by_builder, SMOLLM, "fp16"),
    "smol-graph": partial(by_builder, SMOLLM, "int4", enable_webgpu_graph=True),
    "smol-optimum": partial(by_optimum, SMOLLM, "text-generation-with-past"),
    "qwen3-seeded": partial(seeded_by_builder, "qwen3"),
    "qwen3-seeded-unfused": partial(seeded_by_builder, "qwen3", fuse_qk_norm_gqa=False),
    "gemma2-seeded": partial(seeded_by_builder, "gemma2"),
    "gemma3-seeded": partial(seeded_by_builder, "gemma3_text"),
    "gemma3-seeded-unfused": partial(seeded_by_builder, "gemma3_text", fuse_qk_norm_gqa=False),
    "minilm-optimized": optimized_minilm,
    "whisper": partial(by_optimum, "openai/whisper-tiny", "automatic-speech-recognition-with-past"),
    "dinov2": partial(by_optimum, "facebook/dinov2-small", "feature-extraction"),
    "piper": partial(as_published, "rhasspy/piper-voices", "*ljspeech-medium*"),
    "kokoro": partial(as_published, "onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/*"),
}


def exported(name):
    """The folder of one of RECIPES."""
    return cache.entry(f"exports/{name}", RECIPES[name])


def main():
    parser = argparse.ArgumentParser(
        "python -m tests.models.export", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", default=list(RECIPES), help=f"any of {', '.join(RECIPES)}")
    names = parser.parse_args().names
    if unknown := [name for name in names if name not in RECIPES]:
        parser.error(f"no model is named {', '.join(unknown)}; there are {', '.join(RECIPES)}")
    for name in names:
        print(exported(name))


if __name__ == "__main__":
    try:
        main()
    except CommandError as error:
        sys.exit(str(error))
