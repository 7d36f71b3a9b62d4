"""Conditional densities against statsmodels' kernel estimator with likelihood cross-validation."""

import warnings

import numpy as np
import pandas as pd

import knotwork as kw

from ._common import SHARED, print_table, timed

TABLES = "abalone airfoil concrete credit energy neurons power sachs wine-red yacht"
MOST_ROWS = 1000


def spread_ties(column, rng):
    """Each value moved uniformly within its rounding step, so that ties reward nobody."""
    step = np.median(np.diff(np.unique(column)))
    return column + step * rng.uniform(-0.5, 0.5, len(column))


def split(name):
    """A table's last numeric column and the two most correlated with it, to learn and to test."""
    rng = np.random.default_rng(0)
    frame = pd.read_csv(SHARED / "data" / f"{name}.csv").select_dtypes("number").dropna()
    strength = frame.corr(method="spearman").iloc[:-1, -1].abs()
    frame = frame[[frame.columns[-1], *strength.nlargest(2).index]]
    frame = frame.apply(spread_ties, rng=rng).sample(frac=1, random_state=0)
    rows = min(MOST_ROWS, len(frame) * 3 // 4)
    return frame[:rows], frame[rows : rows + 2000]


def with_knotwork(train, test):
    child, *given = (kw.Continuous(name) for name in train)
    seconds, fitted = timed(lambda: kw.fit_conditional(train, child, given), 3)
    return seconds, fitted.log_likelihood(test)


def with_statsmodels(train, test):
    from statsmodels.nonparametric.kernel_density import KDEMultivariateConditional

    train, test = train.to_numpy(), test.to_numpy()
    with warnings.catch_warnings(action="ignore"):
        seconds, fitted = timed(
            lambda: KDEMultivariateConditional(train[:, :1], train[:, 1:], "c", "cc", bw="cv_ml")
        )
        return seconds, np.log(fitted.pdf(test[:, :1], test[:, 1:]))


def main():
    rows = []
    for name in TABLES.split():
        train, test = split(name)
        seconds, ours = with_knotwork(train, test)
        slower, theirs = with_statsmodels(train, test)
        # A kernel's density underflows far from the data. Those rows count for neither side.
        finite = np.isfinite(theirs)
        rows.append(
            {
                "table": name,
                "rows": len(train),
                "knotwork": float(ours[finite].mean()),
                "statsmodels": float(theirs[finite].mean()),
                "gain": float((ours - theirs)[finite].mean()),
                "rows left out": int((~finite).sum()),
                "knotwork, ms": seconds * 1e3,
                "times faster": slower / seconds,
            }
        )
    mean = {"table": "mean", "gain": float(np.mean([row["gain"] for row in rows]))}
    print_table(
        "Held-out log-likelihood of a column given two others, in nats a row", [*rows, mean]
    )
