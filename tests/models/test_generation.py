"""Real decoders generate the tokens that desktop onnxruntime finds likeliest, apart from near ties."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from tests.browser.test_docs import ROOT, samples_of
from tests.models.browser import TIMEOUT_SECONDS, path_of, run_in_new_browser
from tests.models.export import exported
from tests.models.feeds import whisper_feeds
from tests.models.programs import TOKENS, WHISPER_PROMPT_LENGTH, WHISPER_TOKENS, chat
from tests.models.reference import reference_session
from tests.models.table import MODELS
from tests.support.onnx_decoders import logits_after, shortfalls

NEW_TOKENS, HEAD_SIZE = 6, 64
DECODERS = [model for model in MODELS if model.export.startswith(("smol", "qwen", "gemma")) or "merged" in model.file]


@pytest.mark.parametrize("model", DECODERS, ids=str)
def test_greedy_tokens_are_onnxruntimes(model):
    turns, feeds = [TOKENS[0, :5].tolist(), TOKENS[0, 5:].tolist()], None
    if model.export == "whisper":
        [sound] = reference_session(path_of("whisper", "encoder_model.onnx")).run(None, whisper_feeds())
        turns = [part.tolist() for part in np.split(WHISPER_TOKENS[0], [WHISPER_PROMPT_LENGTH])]
        feeds = {"encoder_hidden_states": sound}
    program = partial(chat, turns=turns, count=NEW_TOKENS, feeds=feeds)
    text = run_in_new_browser(path_of(model.export, model.file), program, default_limits=True)

    reference = reference_session(path_of(model.reference_export or model.export, model.file))
    is_new = np.concatenate([[False] * len(turn) + [True] * NEW_TOKENS for turn in turns])[1:]
    logits = logits_after(reference, text[:-1], feeds, HEAD_SIZE)[is_new]
    behind = shortfalls(logits, np.array(text[1:])[is_new]) / logits.std(1)
    print(f"{model}: {np.count_nonzero(behind)} of {len(behind)} tokens are near ties")
    assert behind.max() <= 2 * model.tolerance


def test_the_manuals_chat_answers_in_words(tmp_path):
    sample = samples_of("docs/generate.md")[0]
    (tmp_path / "chat.py").write_text(sample, "utf-8")
    (tmp_path / "smol").symlink_to(exported("smol-int4"))
    command = [sys.executable, "-m", "wgkernels", "run", "chat.py", "--file", "smol"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "py"), *filter(None, sys.path)])}
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True, timeout=TIMEOUT_SECONDS)
    assert printed.startswith("The capital of France is Paris.")
