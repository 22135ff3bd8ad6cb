"""Chi-squared tests of integer samples."""

import numpy as np
from scipy import stats


def laplace_edges(scale):
    """Cut the integers into some 40 classes of like probability, or one for each likely value."""
    return np.unique(stats.dlaplace(1 / float(scale)).ppf(np.linspace(0.01, 0.99, 41)))


def tally(draws, edges):
    """Count the draws in each class. A class holds its upper edge."""
    return np.bincount(np.searchsorted(edges, draws), minlength=len(edges) + 1)


def fits_laplace(draws, scale):
    """Return the p-value of the draws under the exact discrete Laplace distribution."""
    edges = laplace_edges(scale)
    odds = np.diff([0, *stats.dlaplace(1 / float(scale)).cdf(edges), 1])
    return stats.chisquare(tally(draws, edges), odds * len(draws)).pvalue


def same_distribution(first, second, edges):
    return stats.chi2_contingency([tally(first, edges), tally(second, edges)]).pvalue
