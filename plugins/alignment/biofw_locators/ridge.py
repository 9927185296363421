"""Ridge regression that also gives its leave-one-out predictions."""

import numpy as np

from biofw.api import Array


def ridge(x: Array, y: Array, penalty: float) -> tuple[Array, Array, Array]:
    """Minimise ‖xW + b - y‖² + λ‖W‖² for (n, d) and (n, k), with λ = penalty · Σ var x.

    Return W, b and the prediction for each row by the fit that leaves it out, which is
    y - residual / (1 - leverage).
    """
    from scipy.linalg import cho_solve, cholesky, solve_triangular

    centre, mean = x.mean(axis=0), y.mean(axis=0)
    x, targets = x - centre, (y - mean).astype(x.dtype)
    if wide := len(x) < x.shape[1]:
        # The weights lie in the span of the rows, where the system is smaller.
        basis = np.linalg.qr(x.T)[0]
        x = x @ basis
    scatter = x.T @ x
    variance = max(float(np.trace(scatter)) / len(x), 1e-12)
    scatter[np.diag_indices_from(scatter)] += penalty * variance
    factor = cholesky(scatter, lower=True, overwrite_a=True)
    weights = cho_solve((factor, True), x.T @ targets)
    whitened = solve_triangular(factor, x.T, lower=True)
    leverage = np.einsum("dn,dn->n", whitened, whitened) + 1 / len(x)
    held_out = y - (targets - x @ weights) / (1 - leverage[:, None])
    weights = basis @ weights if wide else weights
    return weights, mean - centre @ weights, held_out
