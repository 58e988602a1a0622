"""The task of generating text greedily. Pyodide loads this too, as it does tasks.py."""

from dataclasses import dataclass

import numpy as np

from .tasks import PeerWay, url_in_page

CHECKED_TOKENS = 8
RANKS_KEPT = 256
CAPACITY_STEP = 256
FIRST_CHARACTER = 0x20000  # It spells token 0 for wllama.


@dataclass(frozen=True)
class Generation:
    """Makes `calls` calls, with each of the prompts in turn, so that none finds its own in the cache."""

    url: str
    prompts: list
    calls: int
    count: int  # Of new tokens in each call.
    cache_shape: tuple  # When it is empty.

    async def ours(self, log):
        import wgkernels as wk

        create = wk.InferenceSession.create
        log.mark("import")
        session = await create(url_in_page(self.url))
        log.mark("open")
        for prompt in self._each_prompt():
            async for token in session.generate(prompt, self.count):
                log.token(token)

        async def again():
            return [token async for token in session.generate(self.prompts[self.calls % len(self.prompts)], 2)]

        return again

    def _each_prompt(self):
        return [self.prompts[call % len(self.prompts)] for call in range(self.calls)]

    def peer_ways(self, _expected):
        capacity = -(-(len(self.prompts[0]) + self.count) // CAPACITY_STEP) * CAPACITY_STEP
        common = {"prompts": self._each_prompt(), "count": self.count, "capacity": capacity}
        data = [{"path": f"{self.url.rpartition('/')[2]}.data", "data": f"{self.url}.data"}]
        of_ort = common | {"externalData": data, "cacheShape": self.cache_shape}
        of_wllama = common | {"url": f"{self.url}.gguf", "firstCharacter": FIRST_CHARACTER}
        return {
            "a loop": PeerWay("ort", "generate", of_ort | {"url": self.url}),
            "graph capture": PeerWay(
                "ort", "generateCaptured", of_ort | {"url": f"{self.url}.captured"}, "ort_capture"
            ),
            "the same weights": PeerWay("wllama", "generate", of_wllama),
        }

    def write_for(self, peer, path):
        from .conversions import write_for_capture, write_gguf

        write, suffix = {"ort": (write_for_capture, "captured"), "wllama": (write_gguf, "gguf")}[peer]
        write(path, path.with_name(f"{path.name}.{suffix}"))

    def expected(self, reference):
        """For each prompt's first steps: the likeliest ids, and how far each is from the best towards the mean."""
        from tests.models.feeds import cache_ports

        carried, calls = cache_ports([port.name for port in reference.get_inputs()]), []
        for prompt in self.prompts:
            cache = {name: np.zeros(self.cache_shape, np.float16) for name in carried.values()}
            ids, steps = prompt, []
            for total in range(len(prompt), len(prompt) + min(self.count, CHECKED_TOKENS)):
                feeds = {"input_ids": np.int64([ids]), "attention_mask": np.ones((1, total), np.int64)}
                logits, *presents = reference.run(["logits", *carried], feeds | cache)
                cache, logits = dict(zip(carried.values(), presents, strict=True)), np.float64(logits[0, -1])
                ranked = np.argsort(-logits)[:RANKS_KEPT].tolist()
                shortfalls = (logits.max() - logits[ranked]) / (logits.max() - logits.mean())
                steps.append({"ids": ranked, "shortfalls": shortfalls.round(4).tolist()})
                ids = ranked[:1]
            calls.append(steps)
        return calls

    def error(self, results, expected):
        """Rounding may choose a near tie, after which the text is another. So each call counts up to that token."""
        if len(results) != self.calls * self.count:
            return np.inf
        errors = [0]
        for call in range(self.calls):
            for token, step in zip(results[call * self.count :], expected[call % len(expected)], strict=False):
                if token != step["ids"][0]:
                    errors.append(dict(zip(step["ids"], step["shortfalls"], strict=True)).get(token, np.inf))
                    break
        return max(errors)
