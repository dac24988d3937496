"""Bins of a numeric attribute. Each includes its upper edge."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from evenscan.stats.arrays import Floats, Integers

MOST_BINS = 4


def sensible_edges(values: Floats, n_bins: int) -> list[float]:
    """Quantiles, moved to the roundest numbers that keep the bins about as even."""
    shares = np.arange(1, n_bins) / n_bins
    quantiles = np.quantile(values, shares, method="lower")
    ordered = np.sort(values)

    def share_up_to(edges: Floats) -> Floats:
        return np.searchsorted(ordered, edges, side="right") / len(ordered)

    exponent = math.ceil(math.log10(np.abs(quantiles).max() or 1))
    for step in (m * 10.0**e for e in range(exponent, exponent - 12, -1) for m in (1, 0.5)):
        edges = np.array([float(f"{edge:.12g}") for edge in np.round(quantiles / step) * step])
        if (np.abs(share_up_to(edges) - share_up_to(quantiles)) <= 0.4 / n_bins).all():
            break
    inside = edges[(edges >= ordered[0]) & (edges < ordered[-1])]
    return sorted(set(map(float, inside if inside.size else ordered[ordered < ordered[-1]][-1:])))


def tertile_edges(values: Floats) -> list[float]:
    edges = np.unique(np.quantile(values, [1 / 3, 2 / 3]))
    return [float(edge) for edge in edges if edge < values.max()]


def assign(values: Floats, edges: Sequence[float]) -> Integers:
    """The bin of each value, or -1 for NaN."""
    return np.where(np.isnan(values), -1, np.searchsorted(edges, values))


def edge_text(edge: float) -> str:
    return f"{edge + 0:.15g}"


def bin_names(edges: Sequence[str]) -> list[str]:
    if not edges:
        return ["all"]
    middle = [f"over {low} to {high}" for low, high in pairwise(edges)]
    return [f"up to {edges[0]}", *middle, f"over {edges[-1]}"]
