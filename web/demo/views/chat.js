// A conversation with a language model, whose answers an editable script streams.

import { button, element } from "../dom.js";
import { job } from "../job.js";
import { modelChooser } from "../model-chooser.js";
import { outputPane } from "../output.js";
import { scriptEditor } from "../script-editor.js";

const EXPORT = `pip install onnxruntime-genai transformers torch
python -m onnxruntime_genai.models.builder -m HuggingFaceTB/SmolLM2-135M-Instruct -p int4 -e webgpu -o smol`;

export default {
  id: "chat",
  tab: "Chat",
  title: "Talk to a language model",
  summary: "Choose an ONNX model, with its tokenizer beside it. It runs on your GPU, and your words stay in this tab.",
  needsGpu: true,
  mount,
};

async function mount(root, { python }) {
  const turns = [];
  const log = element("div.transcript", { role: "log", "aria-label": "The conversation", tabindex: 0 });
  const question = element("textarea", { "aria-label": "Your message", rows: 1 });
  const output = outputPane(python, { answer: showAnswer, progress: ({ text }) => showAnswer({ note: text }) });
  const sender = job("Send", python, send, output.showError);
  const again = button("Run", answerAgain, "primary");
  const clear = button("New chat", startOver);
  let source;

  function showAnswer({ text = "", note }) {
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    const turn = turns.at(-1);
    turn.answer.textContent = text;
    turn.note.textContent = note;
    if (isAtEnd) log.scrollTop = log.scrollHeight;
  }

  async function send(signal) {
    if (!question.value.trim()) return "Type a message first";
    const conversation = [...turns.flatMap(messagesOf), { role: "user", content: question.value.trim() }];
    const turn = newTurn(question.value.trim());
    turns.push(turn);
    log.append(turn.node);
    log.scrollTop = log.scrollHeight;
    question.value = "";
    log.ariaBusy = true;
    try {
      await output.call("chat.answer", { code: editor.code(), source, conversation }, { signal });
    } finally {
      log.ariaBusy = false;
      if (!turn.answer.textContent) takeBack();
    }
    return turn.answer.textContent ? "Done" : "Done, with an empty answer";
  }

  /** Chat templates want every question answered. */
  function takeBack() {
    const turn = turns.pop();
    turn?.node.remove();
    question.value ||= turn?.question ?? "";
  }

  async function answerAgain() {
    if (!source) return;
    await sender.stop();
    if (!question.value.trim()) takeBack();
    sender.start();
  }

  async function startOver() {
    await sender.stop();
    for (const { node } of turns.splice(0)) node.remove();
    output.clear();
    sender.status.textContent = "";
    question.focus();
  }

  async function useModel(loaded) {
    await sender.stop();
    source = loaded;
    question.disabled = sender.control.disabled = again.disabled = clear.disabled = !source;
    question.placeholder = source ? "Ask something" : "Choose a model first";
    welcome.replaceChildren(...(source ? [element("p", {}, "Ask it something.")] : advice()));
    if (source && !document.activeElement.closest(".code")) question.focus();
  }

  question.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!sender.isRunning()) sender.start();
  };
  const welcome = log.appendChild(element("div.welcome"));
  const editor = await scriptEditor("chat.py", { run: answerAgain, control: again });
  const composer = element("div.form", {}, element("div.entry", {}, question, sender.control));
  const toolbar = element("div.toolbar", {}, clear, sender.status);
  const talk = element("div.card.chat", {}, toolbar, log, output.node, composer);
  const left = element("div.stack", {}, modelChooser(root, python, useModel), talk);
  await useModel();
  root.append(element("div.columns", {}, left, editor.card));
}

function newTurn(question) {
  const [answer, note] = [element("p.answer"), element("p.note")];
  return { question, answer, note, node: element("div.turn", {}, element("p.question", {}, question), answer, note) };
}

function messagesOf({ question, answer }) {
  return [
    { role: "user", content: question },
    { role: "assistant", content: answer.textContent },
  ];
}

function advice() {
  const text =
    "Exports of onnxruntime-genai and of optimum work. If you have none, this writes one of 80 MB, for GPUs with float16:";
  return [element("p", {}, text), element("pre.printed", {}, EXPORT)];
}
