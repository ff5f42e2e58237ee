"""The 18 estimators for one survey, written as they are defined: slow, plain NumPy."""

import numpy as np


def floor(x):
    return int(x + 1e-9)


def trimmed(x, lower, upper):
    return np.sort(x)[floor(len(x) * lower) : len(x) - floor(len(x) * upper)].mean()


def low(x, share):
    return np.sort(x)[: max(1, floor(len(x) * share))].mean()


def high(x, share):
    return np.sort(x)[-max(1, floor(len(x) * share)) :].mean()


def hinge(x, upper_width, lower_width, trim):
    if x.min() == x.max():
        return x[0]
    total = upper_width + lower_width
    alpha = trim * upper_width / total if total else trim / 2
    return trimmed(x, alpha, trim - alpha)


def huber(x, k, tolerance):
    theta = np.median(x)
    scale = 1.4826 * np.median(np.abs(x - theta))
    while scale:
        previous, theta = theta, np.clip(x, theta - k * scale, theta + k * scale).mean()
        if abs(theta - previous) <= tolerance * (scale + abs(theta)):
            break
    return theta


def myriad(x, k, tolerance):
    candidates = np.unique(x)
    sums = np.log(k**2 + (x - candidates[:, None]) ** 2).sum(axis=1)
    theta = candidates[np.argmax(sums <= sums.min() + 1e-11 * len(x))]
    for _ in range(100_000):
        previous, theta = theta, np.average(x, weights=1 / (k**2 + (x - theta) ** 2))
        if abs(theta - previous) <= tolerance * (k + abs(theta)):
            break
    return theta


def locations(x, trim=0.2, huber_k=1.5, myriad_k=0.2, tolerance=1e-9):
    """Mean, Median, TM10, HQ1, HQ2, HSK2, HSK5, Huber and Myriad."""
    if len(x) == 0:
        return np.full(9, np.nan)
    mean, median, core = x.mean(), np.median(x), trimmed(x, 0.25, 0.25)
    return np.array(
        [
            mean,
            median,
            trimmed(x, trim / 2, trim / 2),
            hinge(x, high(x, 0.2) - low(x, 0.2), high(x, 0.5) - low(x, 0.5), trim),
            hinge(x, high(x, 0.05) - core, core - low(x, 0.5), trim),
            hinge(x, median - x.min(), x.max() - median, trim),
            hinge(x, mean - x.min(), x.max() - mean, trim),
            huber(x, huber_k, tolerance),
            myriad(x, myriad_k, tolerance),
        ]
    )


def all_estimates(y, d, **constants):
    """The nine MoR forms, then the nine RoS forms."""
    y, d = np.asarray(y, float), np.asarray(d, float)
    of_degrees = locations(d, **constants)
    ros = locations(y, **constants) / np.where(of_degrees == 0, np.nan, of_degrees)
    return np.concatenate([locations(y[d > 0] / d[d > 0], **constants), ros])
