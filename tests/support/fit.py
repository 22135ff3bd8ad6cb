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


def fits(counts, odds):
    """Return the p-value of counts under given odds. Rare classes are pooled."""
    expected = np.asarray(odds) / np.sum(odds) * np.sum(counts)
    rare = expected < 5
    pooled = [np.append(it[~rare], it[rare].sum()) for it in (np.asarray(counts), expected)]
    return stats.chisquare(*(it if rare.any() else it[:-1] for it in pooled)).pvalue


def laplace_sum_law(scale, params):
    """A sum of `terms` Laplace draws, whole or not, is a difference of two negative binomials.

    Return its odds, with those of 0 in the middle.
    """
    reach = np.arange(int(40 * scale * max(params, 1)) + 5)
    half = stats.nbinom(params, -np.expm1(-1 / float(scale))).pmf(reach)
    return np.convolve(half, half[::-1])


def fits_laplace_sum(draws, scale, params):
    law = laplace_sum_law(scale, params)
    return fits(np.bincount(draws + law.size // 2, minlength=law.size), law)
