"""Makes the real adapter pass for one that we do not have. For use inside Pyodide."""

import json
from contextlib import asynccontextmanager

import wgkernels as wk
from tests.browser.probes import js
from wgkernels.gpu import opening

_DISGUISE = """(adapter, changesJson, rewrite, errors) => {
  const { info, renamed } = JSON.parse(changesJson);
  const shown = (features) => new Set([...features].flatMap((name) => renamed[name] ?? name));
  const real = (name) => Object.keys(renamed).find((key) => renamed[key].includes(name)) ?? name;
  const override = (object, members) => {
    for (const [name, value] of Object.entries(members)) Object.defineProperty(object, name, { value });
    return object;
  };
  const requestDevice = adapter.requestDevice.bind(adapter);
  return override(adapter, {
    features: shown(adapter.features),
    async requestDevice({ requiredFeatures, requiredLimits }) {
      const device = await requestDevice({ requiredFeatures: requiredFeatures.map(real), requiredLimits });
      const createShaderModule = device.createShaderModule.bind(device);
      const adapterInfo = {};
      for (const key in device.adapterInfo) adapterInfo[key] = device.adapterInfo[key];
      device.addEventListener("uncapturederror", ({ error }) => errors.push(error.message));
      return override(device, {
        features: shown(device.features),
        adapterInfo: { ...adapterInfo, ...info },
        createShaderModule: ({ code }) => createShaderModule({ code: rewrite(code) }),
      });
    },
  });
}"""


@asynccontextmanager
async def disguised_device(monkeypatch, *, info=None, renamed=None, rewrite=str, without=()):
    """`info` overrides its `adapterInfo`, `renamed` lists the names that a feature goes by, and `rewrite` is what its
    compiler makes of WGSL."""
    from pyodide.ffi import create_proxy

    changes, errors = json.dumps({"info": info or {}, "renamed": renamed or {}}), js("[]")
    find_adapter, compiler = opening.find_adapter, create_proxy(rewrite)

    async def find_disguised_adapter():
        return js(_DISGUISE)(await find_adapter(), changes, compiler, errors)

    with monkeypatch.context() as patch:
        patch.setattr(opening, "find_adapter", find_disguised_adapter)
        device = await wk.request_device(without=without)
    try:
        yield device
        assert list(errors) == []
    finally:
        device.close()
        compiler.destroy()
