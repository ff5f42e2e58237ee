"""The mixture model for reported degrees, as docs/mixture.md states it, fitted by SciPy's `minimize`."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaln, expit, softmax


def beta_binomial(y, d, alpha, beta):
    ways = -np.log1p(d) - betaln(y + 1, d - y + 1)
    return np.exp(ways + betaln(y + alpha, d - y + beta) - betaln(alpha, beta))


def fit_reading(y, d, weights, kinds, start):
    """The parameters at the maximum, the maximum, each answer's chance of being honest, and the shares."""
    n, kinds = weights.sum(), np.array(kinds, dtype=float)
    ways = -np.log1p(d) - betaln(y + 1, d - y + 1)

    def densities(x):
        rho, theta, odds = expit(x[0]), np.exp(x[1]), np.exp(x[2:])
        alpha, beta = rho / theta, (1 - rho) / theta
        honest = np.exp(ways + betaln(y + alpha, d - y + beta) - betaln(alpha, beta))
        return rho, theta, odds, honest, honest + odds @ kinds

    def loss(x):
        rho, theta, odds, _, total = densities(x)
        penalty = 5 * theta - 0.5 * np.log(rho * (1 - rho)) - 0.002 * x[1:].sum()
        return penalty + (n + 1 + np.sqrt(n) / 2) * np.log1p(odds.sum()) - weights @ np.log(total)

    # Below θ = e⁻¹², round-off in betaln swamps the differences that L-BFGS-B takes for its gradient.
    bounds = [(-20, 20), (-12, 5)] + [(-20, 5)] * len(kinds)
    found = minimize(loss, start, method="L-BFGS-B", bounds=bounds, options={"eps": 1e-6})
    _, _, odds, honest, total = densities(found.x)
    return found.x, -found.fun, honest / total, odds / (1 + odds.sum())


def mixture(y, d):
    """The estimate, for degrees of at least 1 that are not all 1."""
    middle = np.quantile((y + 0.5) / (d + 1), 0.5, method="inverted_cdf")
    if middle > 0.5:
        return 1 - mixture(d - y, d)
    pairs, weights = np.unique(d + 1j * y, return_counts=True)
    y, d, n = pairs.imag, pairs.real, len(y)
    none, every, wild = 1.0 * (y == 0), 1.0 * (y == d), 1 / (d + 1)
    start = np.log([middle / (1 - middle), middle / 10, 0.03, 0.03])
    readings = [fit_reading(y, d, weights, [every, wild], start)]
    x, _, _, shares = readings[0]
    nones = weights @ none
    if n * shares[1] > 1:
        readings.append(fit_reading(y, d, weights, [every, beta_binomial(y, d, 10, 10)], x))
    if nones and n * shares[0] > 0.1:
        readings.append(fit_reading(y, d, weights, [(every + none) / 2, wild], x + np.log([1, 1, 2, 1])))
    if nones > 3 * weights @ expit(-x[0]) ** d:
        x, peak, honest, shares = fit_reading(y, d, weights, [every, wild, none], [*start, np.log(nones / n)])
        if (weights * none) @ honest < nones / 3 and shares[2] < 1 / 3:
            readings.append((x, peak - 2, honest, shares))
    counted = [weights * honest / (1 + np.exp(x[1]) * d) for x, _, honest, _ in readings]
    return softmax([peak for _, peak, _, _ in readings]) @ [c @ y / (c @ d) for c in counted]
