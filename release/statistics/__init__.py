"""The statistics, by the names that scenarios use."""

from release.statistics.clamped import Clamped
from release.statistics.commonest import Commonest
from release.statistics.fairness import Fairness
from release.statistics.mean import Mean
from release.statistics.quantile import Quantile
from release.statistics.ratio import Ratio
from release.statistics.regression import Regression
from release.statistics.statistic import Statistic
from release.statistics.synthetic import Synthetic
from release.statistics.totals import Count, Sum
from release.statistics.variance import Variance

STATISTICS: dict[str, type[Statistic]] = {
    it.name: it
    for it in (
        Count,
        Sum,
        Mean,
        Quantile,
        Commonest,
        Variance,
        Ratio,
        Regression,
        Fairness,
        Clamped,
        Synthetic,
    )
}
