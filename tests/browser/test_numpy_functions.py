"""Lines of NumPy, each run on both libraries. Pyodide's NumPy has int32 for its default integer, as ours does."""

# ruff: noqa: E501

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.numpy_programs import check_programs
from tests.support.arrays import normal

PROGRAMS = {
    "creation": """
        np.zeros((2, 3)), np.ones(4, int), np.full((2, 2), 7), np.full(3, True), np.full((2, 3), [1.5, 2, 3])
        np.zeros_like(I), np.full_like(I, 2.7), np.ones_like(Z), np.zeros((0, 3)), np.empty(3).shape
        np.arange(5), np.arange(7, -3, -4), np.arange(1, 2, 0.3), np.arange(3, dtype=np.float32), np.arange(0)
        np.arange(2**40, 2**40 + 3), np.arange(250, 254, dtype=np.uint8)
        np.linspace(0, 1, 7), np.linspace(2, 3, 4, endpoint=False), np.linspace(5, 9, 1), np.linspace(0, 1j, 3)
        np.linspace(V[:2], 4, 3), np.linspace(0, 10, 4, dtype=int), np.logspace(0, 2, 3)
        np.eye(3), np.eye(2, 4, k=1, dtype=int), np.tril(A, -1), np.triu(I, 1), np.diag(V, -1), np.diag(A, 1)
        np.meshgrid(V, K), np.meshgrid(V, K, V[:2], indexing="ij"), np.meshgrid(V, K, sparse=True)
        np.asarray([[1, 2], [3, 4]]), np.asarray([1, 2.5]), np.asarray([2**40, 1]), np.array([V.sum(), 1, V[0]])
        np.asarray(host.arange(6.0).reshape(2, 3).T), np.asarray([]), np.asarray(3 + 1j), np.asarray([1.9, -2], int)
        e = sum([np.roll(V, 1)[:0] + 1] * 1500); np.concatenate([e, V[:2] + 1]), e.sum(), e[::-1].reshape(2, 0)
        np.zeros(-1)
        np.asarray([[1], [2, 3]])
        np.asarray([300], np.int8)
    """,
    "operators": """
        I + 1, 2 - I, I * 0.5, I / 2, I // 3, -7 // (I + 20), I % -3, I ** 2, 2 ** abs(I), ~I, I << 2, I & K[0]
        V ** 2, abs(V) ** 0.5, abs(V) ** -1.5, V ** 3, 2.0 ** V, V // 0.3, V % 0.3, divmod(V, -0.7), -V, +V
        I // 0, I % 0, V / 0, M + M, M * 2, M + 0.5, U + 200, U - U[::-1], U + K[0], U * V[0], Z * 1j, V + 1j
        U < 1000, U == -1, I >= 0.5, M == 1, V != V, A > V, I < host.int64(2**40)
        V + host.float32(2), host.float32(2) * V, host.ones(5, "float32") - V, V * [1, 2, 3, 4, 5], host.exp(V)
        U + 300
        U * host.int32(2), I * host.int64(2**30), V * host.int32(3), np.where(I, U, host.int32(300)), M.conj()
        np.clip(V, -0.5, 0.5, out=V); s = np.vdot(V, V); t = s; s += 1; u = np.einsum("i,i", V, V); w = u; u += 1; V, t, w
        M - M
        V & V
        I ** -1
        K ** (K - 3)
        A + K
        V += 1; V *= V; V /= 2; V -= V[0]; V **= 2; I //= 2; I |= 1; M ^= True; V, I, M
        I += 0.5; I
        V += A; V
        np.add(V, 1, out=V); np.sqrt(abs(V), out=A[1]); V, A
        s = V.sum(); t = s; s += 1; z = np.zeros(()); y = z; z += 1; s, t, y
        np.where(M, V, 0), np.where(A > 0, 1, I[0, 0]), np.where(V, 1.5, 2), np.clip(V, -0.5, 0.5), I.clip(None, 2)
        np.round(V, 1), np.round(I * 5, -1), np.nan_to_num(N), np.isclose(N, N + 1e-9), np.angle(Z)
        Z.real, Z.imag, V.imag, abs(Z), Z.conj(), Z.astype(bool), V.astype(np.int8), I.astype(np.uint8), M.astype(complex)
        Z.real = 2; Z.imag = Z.imag * 3; Z
        float(V[1]), int(I[1, 1]), bool(M[0]), complex(Z[0]), V.tolist(), [0, 1, 2][K[1]], f"{V[0]:.2f}", 7 in I
        np.asarray(bool(V))
    """,
    "views": """
        T[1], T[-1, 2], T[..., 1], T[:, None, ::2], T[::-1, 3:0:-2, 1:], T[1, 2, 3], T[5:], T[1, 2, 3, ...], T[()]
        T[1:][:, ::-1][..., 1::2][0, 1:], T.T[1:].T, T.reshape(6, -1)[::2].T.reshape(-1)[3:9], V[host.int64(2)]
        T.transpose(1, 0, 2), T.mT, np.moveaxis(T, 0, -1), T.swapaxes(0, 2), np.flip(T, (0, 2)), A.diagonal(1)
        np.expand_dims(A, (0, -1)), A[None, :, None].squeeze(), np.broadcast_to(V, (2, 5)), T.reshape(4, 10, order="F")
        np.split(T, 2, 1), np.array_split(V, 3), np.split(V, [1, 3]), np.unstack(A, axis=1), list(K), len(T)
        V[K[1] : K[0]], np.linspace(0, 1, 0), np.linspace(0, 1, 0, endpoint=False)
        T[2]
        T[0, 0, 0, 0]
        T[..., ...]
        T[1.5]
        T[::0]
        T.reshape(7, -1)
        T.transpose(0, 0, 1)
        T.sum(3)
        np.array_split(V, host.int32(2)), np.split(A, K[1] + 1)
    """,
    "assignment": """
        V[1:] = V[:-1]; V
        V[::-1] = V; V
        A[1:-1] += A[2:] + A[:-2]; A[:, 0] = 0; A[-1, -1] = 9; A
        row = A[1]; before = A * 1; row[::2] = 7; A.T[3] -= 1; A, row, before
        flat = A.reshape(-1); flat[3:9] = np.arange(6); copy = A.T.reshape(-1); copy[0] = 5; A, copy
        part = T[:, 1:3].reshape(2, 10); part[1, ::3] = -1; other = T[:, 1:3].reshape(4, 5); other[0] = 3; T
        r = V[::2].ravel(); r[0] = 4; s = V[1:].ravel(); s[0] = 5; V
        x = V[0]; V[0] = 3; y = V[1, ...]; V[1] = 4; x, y
        A[[0, 1]] = A[[1, 0]]; A[0], A[2] = A[2], A[0]; A
        I[0] = 2.7; I[1] = V[:4] * 3; M[:] = V; A[...] = [[1], [2], [3], [4]]; V[None] = A[:1]; I, M, A, V
        T[0, 0, 0] = T[1, 1, 1] * 2; T[1, ::-2, 1] = T[0, :2, 0]; T
        np.fill_diagonal(A, 0); np.fill_diagonal(I, [1, 2, 3]); V.fill(2); K.sort(); V[3:1] = 1; A, I, V, K
        A[0] = K; A
        A[1:1] = K; A
        np.broadcast_to(V, (2, 5))[0] = 1; V
        V[0] = 1j; V
    """,
    "index arrays": """
        V[K], V[[0, -1, 0]], A[K[:2], K[2:]], A[:, K], A[K[:, None], [0, 1]], V[V.argmax()], V[[]], V[K.astype(np.int64) - 4]
        T[1, :, K], T[:, K, 1], T[[0, 1], :, [2, 3]], T[..., None, K], T[:, K, ..., K], T[1:, ::-1, K], T[:, [[0], [1]], K]
        V[M], A[A > 0], A[:, M], T[:, A > 0], T[1, A > 0], V[V > 9], V[True], V[False], V[host.arange(5) > 2]
        np.take(A, K, 1), np.take(A, K), np.take(V, K * 3, mode="wrap"), np.take_along_axis(A, A.argsort(1), 1)
        V[K] = np.arange(4); A[:, K] = 1; T[0, K, K] = V[:4]; V, A, T
        V[K] += 1; A[1:, [0, 0]] *= 2; V, A
        V[M] = 0; A[A < 0] *= -1; T[T > 0] = T[0, 0, 0]; I[I[:, 0] > -5] = K; V, A, T, I
        V[M] = [1, 2, 3]; A[:, M] = 5; Z[[1, 1]] = [1j, 2j]; V, A, Z
        V[K + 2]
        row = A[V[:4].argmax()]; old = row + 0; row *= 2; row[1:3] = 7; A[:, 0] = 1; A, row, old
        i = K[1]; T[i, :, i] += 1; T[i][0, ::2] = 3; A[i] = A[K[0]]; x = V[i]; V[i] = 9; A[np.array(2)][0] = 5; T, A, x
        np.take(V, V, mode="wrap")
        V[-6 - K].sum()
        V[[5]]
        V[K + 2] = 0; V
        V[K.astype(np.int64) + 5]
        V[V]
        A[M]
        A[K, K[:3]]
        V[M] = [1, 2]; V
    """,
    "joining": """
        np.concatenate([A, A[:1]]), np.concatenate([I, A[:3]], 1), np.concatenate([A, V], None), np.concatenate([V] * 9)
        np.stack([V, V * 2], -1), np.vstack([A, V]), np.hstack([V, 1, V[:0]]), np.column_stack([K, A]), np.append(V, 2)
        np.roll(V, 2), np.roll(T, -7), np.roll(T, (1, -2), (0, 2)), np.roll(A, 11, 1), np.roll(V[:0], 1, 0)
        np.tile(V, 2), np.tile(A, (2, 1, 2)), np.repeat(A, 2, 0), np.repeat(K, K), np.repeat(A, [1, 0, 2, 1], 0)
        np.pad(A, 1), np.pad(V, (0, 2), constant_values=3), np.pad(A, ((1, 0), (2, 1)), constant_values=((1, 2), (3, 4)))
        [np.pad(A, ((1, 9), (6, 0)), mode) for mode in ("edge", "reflect", "symmetric", "wrap")]
        np.concatenate([A, I])
        np.stack([V, K])
        np.pad(V, -1)
        np.pad(V, 1, "edge", constant_values=3)
        np.concatenate([V, V], dtype=int)
    """,
    "reductions": """
        T.sum(), T.sum(1), T.sum((0, 2), keepdims=True), T.sum(()), M.sum(), U.sum(), Z.sum(), I.prod(1), Z.prod()
        L.sum(), L.sum(0), L.sum(1), L.T.sum(-1), L.reshape(-1, 4).mean(0), L.reshape(2, -1).max(1), (L > 0).sum(0)
        T.max(), T.min((1, 2)), N.max(), I.min(0), M.max(), U.min(), I.astype(np.int64).max(), Z.max(), np.ptp(A, 0)
        T.argmax(), T.argmin(1), N.argmin(), M.argmin(), L.argmax(0), L.argmin(), I.astype(np.int64).argmin(1), U.argmax()
        I.mean(), T.mean(-1), Z.mean(), L.var(1), A.std(0, ddof=1), Z.var(), np.average(A, 1, V**2), np.trace(A)
        M.any(), M.all(), (L > 9).any(0), np.count_nonzero(I, axis=0), np.nansum(N[:3]), np.nanmean(N[:3])
        A[:0].sum(0), A[:0].prod(), A[:0].mean(0), A[:0].all(), A[:0].max(1), A[:, :0].sum(0)
        A[:0].max()
        V.sum(out=A)
        np.var(V, ddof=1, correction=1)
        A[:0].argmin(0)
        A.cumsum(), I.cumsum(0), M.cumsum(), A.cumprod(1), Z.cumsum(), Z.cumprod(), np.cumulative_sum(V, include_initial=True)
        np.allclose(V, V + 1e-9), np.array_equal(V, V[::-1]), host.mean(V), host.max(A, axis=0)
    """,
    "sorting": """
        np.sort(A), np.sort(T, 1), np.sort(N), np.sort(M), np.sort(Z), np.sort(L[:3], None), np.sort(U.astype(np.uint16)), np.sort(V[:0])
        np.argsort(I % 3, 0, kind="stable"), np.argsort(N), np.argsort((L[:3] * 3).astype(int), None, kind="stable")
        np.searchsorted(np.sort(V), A), np.searchsorted(np.sort(K), K, "right"), np.searchsorted(np.sort(N), N), np.searchsorted(V[:0], V)
        np.nonzero(A > 0), np.where(M), np.argwhere(I), np.flatnonzero(L > 3), np.unravel_index(A.argmax(), A.shape)
        np.unique(I % 4, True, True, True), np.unique(np.concatenate([N, N])), np.unique(K[:0]), np.isin(I, K)
        np.median(V), np.median(A, 0), np.median(T, (0, 2), keepdims=True), np.median(I), np.median(N), np.median(L[:3])
        np.percentile(A, [0, 30, 100], axis=1), np.quantile(V, 0.3, method="nearest"), np.percentile(L[:3], 99.9)
        np.percentile(V, 101)
        np.bincount(K), np.bincount(K, minlength=7), np.bincount(K, V[:4]), np.bincount(K * 50, V[:4]), np.bincount(K[:0])
        np.bincount(K - 1)
        np.bincount(np.zeros(2**18, int))
        np.histogram(N)[0]
        np.unravel_index(K * 2, (2, 3))[0]
        np.histogram(A), np.histogram(L, 37, (-1, 2)), np.histogram(I, [-5, 0, 1, 7]), np.histogram(V * 0, 3)
        np.histogram(V, 3, weights=V), np.histogram(L, 5, density=True), np.cov(A), np.corrcoef(A, rowvar=False)
    """,
    "calculus": """
        np.diff(A), np.diff(I, 2, 0), np.diff(M), np.diff(V, prepend=0, append=V[:2]), np.trapezoid(A, V), np.trapezoid(V, dx=2)
        np.gradient(A), np.gradient(I, 0.5, axis=1), np.gradient(A, 2.0, (V**2 + 1).cumsum(), edge_order=2), np.gradient(V[:2])
        np.gradient(np.where(M, V, np.nan)), np.gradient(V[:4], U)
        np.interp(A, np.sort(V), V), np.interp([-9, 0.5, 9], [0, 1], [2, 4], left=-1, right=7), np.interp(N, [0, 1], [0, 1])
        [np.convolve(V, A[0, :n], mode) for mode in ("full", "same", "valid") for n in (2, 3)]
        np.convolve(K[:2], I[0]), np.convolve(L[0], L[1, :40], "same"), np.correlate(Z, Z[:2]), np.correlate(V[:2], V, "same")
    """,
    "products": """
        A @ V, V @ V, V @ A.T, A @ A.T, T @ A.T, T @ V, V @ T.mT, T @ T.mT, I @ I.T, M @ M, Z @ Z, A[:, :0] @ A[:0]
        L[:, :99] @ L[:, :99].T, L[:, :30].T @ L[:, :20], L[:, :20] * 1j @ L[:20, :20], L.T @ L[:, 0], (L[:, :20] > 0) * 1 @ np.ones((20, 20), int)
        np.dot(T, T.mT), np.dot(2, V), np.inner(A, A), np.outer(V, K), np.vdot(Z, Z), np.vecdot(T, V), np.cross(A[:, :3], V[:3])
        np.tensordot(T, A), np.tensordot(T, T, ([0, 2], [0, 2])), np.tensordot(V, K, 0)
        np.einsum("ij,kj", A, A), np.einsum("ii->i", A[:, :4]), np.einsum("ii", A[:, :4]), np.einsum("bij->jb", T)
        np.einsum("...j,j->...", T, V), np.einsum("bij,bkj,k->bi", T, T, V[:4]), np.einsum("ij,ij->i", A[:1], A), np.einsum("i,j", K, K)
        A @ A
        np.einsum("ij,jk", A, A)
        np.einsum("ij->k", A)
    """,
    "transforms": """
        np.fft.fft(Z), np.fft.ifft(A, 8, 0, "ortho"), np.fft.rfft(V), np.fft.irfft(Z), np.fft.fft(I, 2), np.fft.irfft(V, 5)
        np.fft.fft2(T), np.fft.irfftn(np.fft.rfftn(T), T.shape, (0, 1, 2)), np.fft.hfft(Z), np.fft.ihfft(V, norm="forward")
        np.fft.fftfreq(5, 0.1), np.fft.rfftfreq(6), np.fft.fftshift(A), np.fft.ifftshift(A, 1), np.fft.fft(A[:0])
        f = np.fft.fft(Z); f[0] = 0; g = np.fft.irfft(f); g[1:] += 1; f, g
        np.fft.fft(V, 0)
    """,
    "four lanes": """
        np.roll(B, 3, 1) + np.roll(B, 5, 0) * B[:, :1] - B[0], B[::-1, ::-1] + B.T.reshape(512, 516), B[:, 4:] - B[:, 1:-3]
        np.pad(B, 2, constant_values=1), np.concatenate([B[:, :7], B[:, 7:] * 1], 1), B[(B[:, 0] > 0) * 7] * 1j
        B[1:-1, 4:] += B[2:, :-4]; B[:, 0] = 1; (B * 9).astype(np.int64) + np.arange(516), B
        B[::-1] = B * 2; B.reshape(-1, 4).T[1:] += 1; B
        (B[..., None] * V[:3]).sum(-1), B.reshape(-1)[1:-3].sum(), B[:, 1:513].reshape(-1, 2048).max(1), B.T.argmax()
    """,
    "linalg": """
        [np.linalg.norm(V, order) for order in (None, 0, 1, 3, -np.inf)], np.linalg.norm(Z), np.linalg.norm(T, axis=1)
        [np.linalg.norm(A, order) for order in ("fro", 1, np.inf, 2, "nuc")], np.linalg.norm(T, 1, (2, 0), True)
        np.linalg.solve(S, A), np.linalg.solve(S[::-1], V[:4]), np.linalg.inv(np.stack([S, S.T + 1])), np.linalg.inv(S + 1j * A[:, :4])
        np.linalg.det(S), np.linalg.det(T[..., :4]), np.linalg.det([[0, 1], [1, 0]]), np.linalg.det(S * 0), np.linalg.slogdet(-S[1:, 1:])
        np.linalg.cholesky(S @ S.T), np.linalg.cholesky((C := S + 1j * A[:, :4]) @ C.conj().T, upper=True)
        np.linalg.qr(A), np.linalg.qr(A.T), np.linalg.qr(T.mT, "complete"), np.linalg.qr(A + 1j * A[::-1]), np.linalg.qr(np.eye(3))
        np.linalg.lstsq(L[:5].T, L[5]), np.linalg.lstsq(A, S), np.linalg.lstsq(A.T + 1j * A.T[::-1], V), np.linalg.svdvals(L[:, :17])
        x, _, rank, _ = np.linalg.lstsq(np.stack([V, V * 2, V**2], 1), abs(V), 1e-5); x, rank
        np.linalg.inv([[1, 2], [2, 4]])
        np.linalg.inv(S[[0, 1, 2, 0]])
        np.linalg.cholesky(-S @ S.T)
        np.linalg.solve(A, V)
    """,
}


@pytest.mark.parametrize("topic", PROGRAMS)
async def test_it_does_as_numpy(topic):
    arrays = {
        "V": normal(5),
        "A": normal(4, 5),
        "T": normal(2, 4, 5),
        "L": normal(24, 1100),
        "B": normal(512, 516),
        "S": normal(4, 4) + 4 * np.eye(4, dtype=np.float32),
        "Z": normal(6) + 1j * normal(6),
        "N": np.array([1.5, np.nan, -2, np.inf, -np.inf, 0], np.float32),
        "I": np.array([[3, -4, 0, 7], [-1, 2, 9, -6], [5, 5, -8, 1]], np.int32),
        "K": np.array([3, 1, 0, 1], np.int32),
        "U": np.array([200, 3, 255, 0], np.uint8),
        "M": np.array([True, False, True, True, False]),
    }
    await check_programs(await wk.get_device(), PROGRAMS[topic], arrays, 2e-5 if topic == "linalg" else 3e-6)
