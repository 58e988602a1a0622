"""Opens the language model that the visitor chose, and connects a script to the conversation on the page."""

import json
import posixpath
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn
from urllib.parse import urljoin

import page
import session
import worker
from jinja2 import Template
from jinja2.sandbox import ImmutableSandboxedEnvironment
from js import JSON, fetch
from model import ChosenFiles
from pyodide.ffi import JsException, to_js

import wgkernels as wk

Source = Mapping[str, Any]
"""`model` is the URL of an .onnx file. With `files`, which maps the paths in a folder to URLs, it is one of those."""

messages: list[dict[str, str]] = []
"""The conversation so far, which ends with the visitor's question."""

_source: Source
_opened: "tuple[Source, Model] | None" = None


@dataclass
class Model:
    session: wk.InferenceSession
    tokenizer: Any
    template: Template
    stop: list[int]
    """The ids that end an answer."""

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, ids: Sequence[int]) -> str:
        """Leaves out a character whose last tokens are yet to come."""
        return self.tokenizer.decode(to_js(list(ids)), skip_special_tokens=True).rstrip("\ufffd")


async def chosen_model() -> Model:
    """It stays open from turn to turn, and with it the session's cache."""
    global _opened
    if _opened and _opened[0] != _source:
        _opened[1].session.close()
        _opened = None
    _opened = _opened or (_source, await _open(_source))
    return _opened[1]


def show(text: str, note: str = "") -> None:
    """The answer so far, and a line to go under it."""
    page.send("answer", text=text, note=note)


async def load(source: Source) -> None:
    global _source
    _source = source
    model = await chosen_model()
    page.send("progress", text="Compiling its shaders…")
    async for _ in model.session.generate([0] * 8, 2):
        pass


async def answer(code: str, source: Source, conversation: list[dict[str, str]]) -> None:
    global _source, messages
    _source, messages = source, conversation
    await session.run_script(code)


async def _open(source: Source) -> Model:
    """The small files come first, so that a fault in them costs no long download."""
    page.send("progress", text="Reading its tokenizer…")
    vocabulary, config = await _require(source, "tokenizer.json"), await _require(source, "tokenizer_config.json")
    tokenizer = (await worker.importTokenizers()).Tokenizer.new(JSON.parse(vocabulary), JSON.parse(config))
    settings = json.loads(config)
    special = {name: _text_of(value) for name, value in settings.items() if name.endswith("_token") and value}
    template = await _template(source, settings.get("chat_template"), special)
    stop = await _stop_ids(source)
    if "eos_token" in special:
        stop.append(tokenizer.token_to_id(special["eos_token"]))

    def progress(loaded: int, total: int | None) -> None:
        amount = f"{loaded / 1e6:,.1f}" + (f" of {total / 1e6:,.1f}" if total else "")
        page.send("progress", text=f"Loading {amount} MB…", done=total and loaded / total)

    url, weights = source["model"], None
    if files := source.get("files"):
        beside = (path for path in files if posixpath.dirname(path) == posixpath.dirname(url))
        url, weights = files[url], ChosenFiles({posixpath.basename(path): files[path] for path in beside})
    page.send("progress", text="Opening the model…")
    opened = await wk.InferenceSession.create(url, external_data=weights, progress=progress)
    return Model(opened, tokenizer, template, [token for token in stop if token is not None])


def _text_of(token: Any) -> Any:
    return token["content"] if isinstance(token, dict) else token


async def _template(source: Source, given: object, special: Mapping[str, str]) -> Template:
    """It comes from a stranger, so it runs in a sandbox."""
    text = given if isinstance(given, str) else await _read(source, "chat_template.jinja")
    if text is None:
        raise wk.ModelError("This model has no chat template. Choose one that was tuned to chat, or to instruct.")
    jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"])
    return jinja.from_string(text, {**special, "raise_exception": _refuse, "strftime_now": time.strftime})


def _refuse(message: str) -> NoReturn:
    raise wk.ModelError(f"The chat template says: {message}")


async def _stop_ids(source: Source) -> list[int]:
    """Many models end a turn with another token than their tokenizer's last."""
    text = await _read(source, "genai_config.json") or await _read(source, "generation_config.json")
    config = json.loads(text or "{}")
    ids = config.get("model", config).get("eos_token_id")
    return ids if isinstance(ids, list) else [ids]


async def _require(source: Source, name: str) -> str:
    if (text := await _read(source, name)) is None:
        raise wk.ModelError(f"There is no {name} beside {source['model']}.")
    return text


async def _read(source: Source, name: str) -> str | None:
    """A file beside the model or, as on the Hub, beside the folder `onnx` that holds it."""
    model = source["model"]
    for place in (f"../{name}", name) if posixpath.basename(posixpath.dirname(model)) == "onnx" else (name,):
        if files := source.get("files"):
            url = files.get(posixpath.normpath(posixpath.join(posixpath.dirname(model), place)))
        else:
            url = urljoin(model, place)
        if url and (text := await _fetch(url)) is not None:
            if name.endswith(".json"):
                _require_json(name, text)
            return text
    return None


def _require_json(name: str, text: str) -> None:
    try:
        JSON.parse(text)
    except JsException:
        raise wk.ModelError(f"{name} is not JSON. It starts with {text[:40]!r}.") from None


async def _fetch(url: str) -> str | None:
    try:
        response = await fetch(url)
        text = await response.text()
    except JsException:
        raise wk.ModelError(
            f"{url} could not be fetched. Its host must be reachable, and allow this page with CORS. "
            "In a URL of the Hub, write /resolve/ for /blob/ or /tree/."
        ) from None
    if not response.ok and response.status != 404:
        raise wk.ModelError(f"{url} gave status {response.status}.")
    return text if response.ok else None
