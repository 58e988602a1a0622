// Each operator as a user of jax-js would write it. It has no 8-bit or 64-bit integers, and holds a complex array as two
// real ones. A function uses up its arguments, so an array that is needed again is passed as `.ref`.

/** By operator: makes the function of the inputs from the attributes. */
export function functionsOf({ numpy: np, nn, lax }) {
  const keep = { keepdims: true };
  const plain = (fn) => () => fn;
  const gelu = (x) => nn.gelu(x, { approximate: false });
  const inFloat32 = (fn, x) => {
    const { dtype } = x;
    return fn(x.astype(np.float32)).astype(dtype);
  };
  const rmsNorm = (x, epsilon = 1e-5) => {
    const meanSquare = np.square(x.ref).mean(-1, keep);
    return x.div(np.sqrt(meanSquare.add(epsilon)));
  };
  const layerNorm = (x, scale, bias, epsilon = 1e-5) =>
    inFloat32((wide) => nn.standardize(wide, -1, { epsilon }).mul(scale).add(bias), x);

  const gemm =
    ({ transA, transB, activation }) =>
    (a, b, bias) => {
      const product = np.matmul(transA ? a.transpose() : a, transB ? b.transpose() : b);
      const sum = bias ? product.add(bias) : product;
      return activation ? nn.relu(sum) : sum;
    };

  /** Each array is (batch, tokens, heads x size), and each of the past (batch, heads, tokens, size). */
  function attend(heads, keyHeads, [query, key, value], past, options) {
    const { shape } = query;
    const split = (x, count) => x.reshape([shape[0], shape[1], count, shape[2] / heads]);
    const [keys, values] = [key, value].map((x, i) =>
      past.length ? np.concatenate([past[i].transpose([0, 2, 1, 3]), split(x, keyHeads)], 1) : split(x, keyHeads),
    );
    return nn.dotProductAttention(split(query, heads), keys, values, options).reshape(shape);
  }

  function resize(x, axis, newSize, mode) {
    const size = x.shape[axis];
    const places = Array.from({ length: newSize }, (_, i) =>
      Math.min(Math.max(((i + 0.5) * size) / newSize - 0.5, 0), size - 1),
    );
    const take = (source, round) => np.take(source, np.array(Int32Array.from(places, round)), axis);
    if (mode === "nearest") return take(x, (place) => Math.ceil(place - 0.5));
    const shape = [newSize, ...x.shape.slice(axis + 1).fill(1)];
    const weigh = (weight) => np.array(Float32Array.from(places, weight), { shape });
    const before = take(x.ref, Math.floor).mul(weigh((place) => 1 - (place % 1)));
    return before.add(take(x, Math.ceil).mul(weigh((place) => place % 1)));
  }

  return {
    FusedGemm: gemm,
    SplitGemm: gemm,
    MatMul: plain(np.matmul),
    MatMulInteger: plain((a, b, aZero = 0, bZero = 0) => np.matmul(a.sub(aZero), b.sub(bZero))),
    // The weights stay packed in words.
    MatMulNBits:
      ({ K, N, bits }) =>
      (a, words, scales) => {
        const shifts = np.arange(0, 32, bits, { dtype: np.uint32 });
        const levels = np.bitwiseAnd(np.rightShift(np.expandDims(words, -1), shifts), 2 ** bits - 1);
        const centred = levels.astype(a.dtype).sub(2 ** (bits - 1));
        const weights = centred.reshape([...scales.shape, -1]).mul(np.expandDims(scales, -1));
        return np.matmul(a, weights.reshape([N, K]).transpose());
      },
    Conv:
      ({ strides, pads, group }) =>
      (x, w, bias) => {
        const padding = strides.map((_, axis) => [pads[axis], pads[axis + 2]]);
        const sums = lax.convGeneralDilated(x, w, strides, padding, { featureGroupCount: group });
        return sums.add(bias.reshape([-1, 1, 1]));
      },

    Attention:
      ({ q_num_heads: heads, is_causal }) =>
      (query, key, value, bias) =>
        attend(heads, heads, [query, key, value], [], { bias, isCausal: !!is_causal }),
    MultiHeadAttention:
      ({ num_heads: heads, unidirectional }) =>
      (...inputs) =>
        attend(heads, heads, inputs, [], { isCausal: !!unidirectional }),
    // It is let off the new cache. With a past there is one query, which sees every key.
    GroupQueryAttention:
      ({ num_heads, kv_num_heads }) =>
      (...inputs) => {
        inputs.pop().dispose();
        const past = inputs.splice(3);
        return attend(num_heads, kv_num_heads, inputs, past, { isCausal: !past.length });
      },
    // It is let off the first position, which is 0.
    RotaryEmbedding: plain((x, start, ...caches) => {
      start.dispose();
      const { shape } = x;
      const [first, second] = np.split(x.reshape([shape[0], shape[1], -1, 2 * caches[0].shape[1]]), 2, 3);
      const [cosines, sines] = caches.map((cache) => np.expandDims(cache, 1));
      const turned = first.ref.mul(cosines.ref).sub(second.ref.mul(sines.ref));
      return np.concatenate([turned, first.mul(sines).add(second.mul(cosines))], 3).reshape(shape);
    }),

    SkipSimplifiedLayerNormalization:
      ({ epsilon }) =>
      (input, skip, gamma, bias) =>
        inFloat32((sum) => rmsNorm(sum, epsilon).mul(gamma), bias ? input.add(skip).add(bias) : input.add(skip)),
    SkipLayerNormalization:
      ({ epsilon }) =>
      (input, skip, scale, bias) =>
        layerNorm(input.add(skip), scale, bias, epsilon),
    LayerNormalization: plain(layerNorm),
    RMSNormalization: plain((x, scale) => inFloat32((wide) => rmsNorm(wide).mul(scale), x)),
    Softmax: plain((x) => nn.softmax(x, -1)),
    ReduceSum:
      ({ axes }) =>
      (x) =>
        np.sum(x, axes, keep),
    ReduceMean:
      ({ axes }) =>
      (x) =>
        np.mean(x, axes, keep),
    ReduceMax:
      ({ axes }) =>
      (x) =>
        np.max(x, axes, keep),
    TopK:
      ({ K }) =>
      (x) => {
        const [values, indices] = lax.topK(x, K[0]);
        indices.dispose();
        return values;
      },

    MaxPool:
      ({ kernel_shape, strides, pads: [pad] }) =>
      (x) => {
        const pool = (padded) => lax.reduceWindow(padded, np.max, kernel_shape, strides);
        if (!pad) return pool(x);
        // Its padding is always zeros, so the padding is found again from a padded array of ones.
        const widths = x.shape.map((_, axis) => (axis < 2 ? [0, 0] : [pad, pad]));
        const inside = np.pad(np.ones(x.shape, { dtype: x.dtype }), widths).greater(0);
        return pool(np.where(inside, np.pad(x, widths), -Infinity));
      },
    AveragePool:
      ({ kernel_shape, strides }) =>
      (x) =>
        lax.reduceWindow(x, np.mean, kernel_shape, strides),
    Resize:
      ({ sizes, axes, mode }) =>
      (x) =>
        axes.reduce((image, axis, i) => resize(image, axis, sizes[i], mode), x),
    // A transposed array is only a view, so some arithmetic has to make it real.
    Transpose:
      ({ perm }) =>
      (x) =>
        np.negative(np.negative(x.transpose(perm))),
    Concat:
      ({ axis }) =>
      (...parts) =>
        np.concatenate(parts, axis),

    DFT:
      ({ axis, inverse }) =>
      (real, imag) =>
        imag ? (inverse ? np.fft.ifft : np.fft.fft)({ real, imag }, axis) : np.fft.rfft(real, axis),
    Rfftn: plain((real) => np.fft.rfftn(real)),

    Relu: plain(nn.relu),
    Tanh: plain(np.tanh),
    Add: plain(np.add),
    Mul: plain(np.multiply),
    Div: plain(np.divide),
    Gelu: plain(gelu),
    BiasGelu: plain((x, bias) => gelu(x.add(bias))),
    FastGelu: plain((x) => nn.gelu(x, { approximate: true })),
    QuickGelu: plain((x) => x.ref.mul(nn.sigmoid(x.mul(1.702)))),
  };
}
