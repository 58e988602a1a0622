// Copies RGBA bytes from a buffer to a canvas. A copy needs no shader, so there is nothing to compile or to keep.
(device, canvas, buffer, width, height, bytesPerRow) => {
  const context = canvas.getContext("webgpu");
  if (!context) return false;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const usage = GPUTextureUsage.COPY_DST | GPUTextureUsage.RENDER_ATTACHMENT;
  context.configure({ device, format: "rgba8unorm", usage, alphaMode: "premultiplied" });
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToTexture({ buffer, bytesPerRow }, { texture: context.getCurrentTexture() }, [width, height]);
  device.queue.submit([encoder.finish()]);
  return true;
};
