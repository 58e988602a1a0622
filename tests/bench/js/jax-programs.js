// The steps of arrays/programs.py for jax-js, each under `jit`. An array is used up unless `.ref` lends it.
const laplacian = (np, a) =>
  np
    .roll(a.ref, 1, 0)
    .add(np.roll(a.ref, -1, 0))
    .add(np.roll(a.ref, 1, 1))
    .add(np.roll(a.ref, -1, 1))
    .sub(a.mul(4));

const STEPS = {
  gray_scott(np, u, v) {
    const reaction = u.ref.mul(v.ref).mul(v.ref);
    return [
      u.ref.add(laplacian(np, u.ref).mul(0.16)).sub(reaction.ref).add(np.subtract(1, u).mul(0.035)),
      v.ref.add(laplacian(np, v.ref).mul(0.08)).add(reaction).sub(v.mul(0.1)),
    ];
  },
  n_body(np, positions, velocities, masses) {
    const offsets = positions.ref.slice(null).sub(positions.ref.slice([], null));
    const pull = masses.ref.mul(np.power(offsets.ref.mul(offsets.ref).sum(2).add(0.01), -1.5));
    const forces = offsets.mul(pull.slice([], [], null)).sum(1);
    const faster = velocities.add(forces.mul(0.01));
    return [positions.add(faster.ref.mul(0.01)), faster, masses];
  },
  k_means(np, points, centres, names) {
    const labels = np.argmin(np.square(points.ref.slice([], null).sub(centres.slice(null))).sum(2), 1);
    const members = labels.slice([], null).equal(names.ref).astype(np.float32);
    return [points.ref, np.matmul(members.ref.transpose(), points).div(members.sum(0).slice([], null)), names];
  },
  logistic(np, features, targets, weights) {
    const predictions = np.divide(1, np.exp(np.matmul(features.ref, weights.ref).neg()).add(1));
    const slope = np.matmul(features.ref.transpose(), predictions.sub(targets.ref));
    return [features, targets, weights.sub(slope.mul(0.5).div(targets.shape[0]))];
  },
};

/** `start` has each array's values and shape. */
export async function openJaxProgram(name, start) {
  const jax = await import("/peers/jax/index.js");
  if (!(await jax.init("webgpu")).includes("webgpu")) throw Error("jax-js found no WebGPU device");
  jax.defaultDevice("webgpu");
  const step = jax.jit((...arrays) => STEPS[name](jax.numpy, ...arrays));
  let state = start.map(([values, shape]) => jax.numpy.array(values, { shape }));
  return {
    async run(count) {
      for (let i = 0; i < count; i++) state = step(...state);
      await jax.blockUntilReady(state);
    },
    read: () => Promise.all(state.map((array) => array.ref.data())),
  };
}
