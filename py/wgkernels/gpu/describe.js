// A device's facts as JSON. WebGPU keeps them in getters, which neither JSON nor Pyodide converts.
(device) => {
  const plain = (value) => {
    if (typeof value !== "object" || value === null) return value;
    if (Symbol.iterator in value) return Array.from(value, plain);
    const members = {};
    for (const key in value) members[key] = plain(value[key]);
    return members;
  };
  const { adapterInfo, features, limits } = device;
  const wgslFeatures = navigator.gpu.wgslLanguageFeatures ?? [];
  return JSON.stringify({ ...plain(adapterInfo), ...plain({ features, wgslFeatures, limits }) });
};
