// One NumPy program, live on the GPU and on the CPU.

import { scriptView } from "../script-view.js";

export default scriptView({
  id: "simulation",
  tab: "Simulation",
  title: "Grow a pattern, twice",
  summary:
    "Two chemicals react and spread. One function runs on the GPU with wgkernels.numpy and on the CPU with NumPy, " +
    "in turns of about equal time.",
  script: "simulation.py",
  isLive: true,
});
