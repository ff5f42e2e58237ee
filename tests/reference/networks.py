"""Surveys the plain way: build a whole NetworkX graph, pick a hidden group, and ask."""

import networkx as nx
import numpy as np
from scipy.optimize import brentq


def erdos_renyi(rng, nodes, mu, directed=False):
    return nx.fast_gnp_random_graph(nodes, mu / (nodes - 1), seed=int(rng.integers(2**31)), directed=directed)


def static_chances(nodes, mu, gamma=2.5):
    """P(i~j) = 1 - exp(-λ·wᵢ·wⱼ), with λ solved over every pair."""
    weights = np.arange(1, nodes + 1) ** (-1 / (gamma - 1))
    products = np.outer(weights, weights) * (1 - np.eye(nodes))
    rate = brentq(lambda rate: (1 - np.exp(-rate * products)).sum() - nodes * mu, 0, 1e9)
    return 1 - np.exp(-rate * products)


def from_chances(rng, chances):
    return nx.from_numpy_array(np.triu(rng.random(chances.shape) < chances))


def block_model(rng, nodes, mu, hidden, a):
    rest = nodes - hidden
    p = nodes * mu / (a * hidden * (hidden - 1) + a * rest * (rest - 1) + 2 * hidden * rest)
    return nx.stochastic_block_model([hidden, rest], [[a * p, p], [p, a * p]], seed=int(rng.integers(2**31)))


def survey(rng, graph, members, size):
    """The answers and degrees of a uniform sample."""
    respondents = rng.choice(len(graph), size, replace=False).tolist()
    y = [len(members.intersection(graph[node])) for node in respondents]
    return np.array(y, float), np.array([len(graph[node]) for node in respondents], float)
