"""What a job does. Pyodide loads this before it starts the clock, so it must not import wgkernels at the top.

A task is a picklable object with these methods:

- `ours(log)` does the work on wgkernels. It calls `log.mark("import")`, `log.mark("open")`, then `log.result(array)`
  or `log.token(id)` for each result. It gives a function that repeats the last piece of work, for the GPU's profile.
- `peer_ways(expected)` names each way in which a peer can do it, as a `PeerWay`. Only the first is timed cold.
- `write_for(peer, path)` writes beside the model any other form of it that a peer needs.
- `expected(reference)` gives the right results, for JSON. It runs on the desktop, with onnxruntime's session.
- `error(results, expected)` says how far a contender is from them.
"""

from dataclasses import dataclass, field

import numpy as np

SAMPLE_SIZE = 256


def sampled(array):
    """An odd stride falls on every column of the usual widths."""
    return {"shape": array.shape, "size": array.size, "values": array.ravel()[:: array.size // SAMPLE_SIZE | 1].copy()}


def url_in_page(path):
    from js import location

    return location.origin + path


@dataclass(frozen=True)
class PeerWay:
    peer: str
    function: str  # In js/jobs.js, under the peer's name. It takes a JobLog and `arguments`.
    arguments: dict
    contender: str = ""  # If it is reported apart from the peer's other ways.


@dataclass(frozen=True)
class RunLoop:
    """Opens a model, and runs it on each of `feeds`, `repeats` times over. The first output is the result."""

    url: str
    feeds: list
    repeats: int = 1
    carried: dict = field(default_factory=dict)  # Outputs that stay on the GPU, and the inputs that they become.
    dimensions: dict = field(default_factory=dict)  # The model's named dimensions, if they never change.
    has_data_file: bool = False  # Whether the weights lie beside the model, which ORT must be told.
    capturable: bool = False

    async def ours(self, log):
        import wgkernels as wk

        create = wk.InferenceSession.create
        log.mark("import")
        session = await create(url_in_page(self.url))
        log.mark("open")
        names, kept = [session.get_outputs()[0].name, *self.carried], {}
        for feeds in self.feeds * self.repeats:
            inputs = feeds | kept
            result, *others = await session.run(names, inputs, on_device=bool(self.carried))
            kept = dict(zip(self.carried.values(), others, strict=True))
            log.result(await result.numpy() if self.carried else result)
        return lambda: session.run(names, inputs, on_device=True)

    def peer_ways(self, expected):
        def described(name, array):
            return {"name": name, "dtype": array.dtype.name, "shape": array.shape, "bytes": array.tobytes()}

        arguments = {"url": self.url, "repeats": self.repeats, "carried": self.carried, "dimensions": self.dimensions}
        arguments["feeds"] = [[described(*item) for item in feeds.items()] for feeds in self.feeds]
        if self.has_data_file:
            arguments["externalData"] = [{"path": f"{self.url.rpartition('/')[2]}.data", "data": f"{self.url}.data"}]
        ways = {"plain": arguments}
        if self.capturable:
            ways["graph capture"] = arguments | {"capturedShape": expected[0]["shape"]}
        return {label: PeerWay("ort", "runLoop", arguments) for label, arguments in ways.items()}

    def write_for(self, peer, path):
        """Every peer takes the model as it is."""

    def expected(self, reference):
        names, kept, results = [reference.get_outputs()[0].name, *self.carried], {}, []
        for feeds in self.feeds:
            result, *others = reference.run(names, feeds | kept)
            kept = dict(zip(self.carried.values(), others, strict=True))
            sample = sampled(result)
            results.append(sample | {"values": sample["values"].tolist()})
        return results * self.repeats

    def error(self, results, expected):
        """The relative L2 error of the worst result. It is not finite if one has the wrong size, or a NaN."""
        if [result["size"] for result in results] != [result["size"] for result in expected]:
            return np.inf
        pairs = ((np.float64(got["values"]), want["values"]) for got, want in zip(results, expected, strict=True))
        return float(np.max([np.linalg.norm(got - want) / np.linalg.norm(want) for got, want in pairs]))
