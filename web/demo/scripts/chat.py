import time

import chat
from page import figure

# This runs for each question. The model is opened once.
model = await chat.chosen_model()
text = model.template.render(
    messages=chat.messages,
    add_generation_prompt=True,
)

asked = time.perf_counter()
stream = model.session.generate(  # A wgkernels.InferenceSession.
    model.encode(text),
    max_new_tokens=512,
    stop=model.stop,
    temperature=0.3,  # 0 always takes the likeliest token.
    top_p=0.9,
)

tokens, times = [], []
async for token in stream:
    tokens.append(token)
    times.append(time.perf_counter() - asked)
    note = f"The first token took {figure(times[0])} s"
    if seconds := times[-1] - times[0]:
        rate = figure((len(tokens) - 1) / seconds)
        note = f"{rate} tokens/s · {len(tokens)} tokens · {note}"
    chat.show(model.decode(tokens), note)
