// A worker that keeps the GPU busy between measurements, so that each need not wait for the clock to rise again.
// A message turns it on (true) or off (false). "Off" is answered once its work has left the GPU.
import { openSpinner } from "./spinner.js";

const spinner = openSpinner();
let on = false;
let heating = Promise.resolve();

async function heat() {
  const { device, spin } = await spinner;
  while (on) {
    spin();
    await device.queue.onSubmittedWorkDone();
  }
}

self.onmessage = async ({ data }) => {
  on = data;
  if (on) {
    heating = heat().catch(console.error);
  } else {
    await heating;
    self.postMessage("off");
  }
};
