"""DensityRegressor beside NGBoost and quantile-forest: defaults, five seeded 90/10 splits."""

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from ._common import SHARED, print_table, timed

SPLITS = 5
LEVELS = (np.arange(250) + 0.5) / 250  # Includes 0.05 and 0.95.
HEADLINE = ("yacht", "energy", "concrete", "airfoil", "skewed", "two modes")


def generated(noise, rows=2000):
    """Two features set the centre, a third sets the size of the noise, and two do nothing."""
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(rows, 5))
    y = 4 * np.sin(np.pi * x[:, 0]) + 3 * x[:, 1] ** 2 + (0.5 + x[:, 2]) * noise(rng, rows)
    return pd.DataFrame(x).add_prefix("x"), pd.Series(y)


def tasks():
    """Each task's features and target, by name."""
    found = {
        "skewed": generated(lambda rng, n: rng.lognormal(0, 0.8, n)),
        "two modes": generated(lambda rng, n: rng.choice([-1.5, 1.5], n) + rng.normal(0, 0.3, n)),
    }
    for name in ("yacht", "energy", "concrete", "airfoil", "power", "abalone", "wine-red"):
        table = pd.read_csv(SHARED / "data" / f"{name}.csv")
        found[name] = table.iloc[:, :-1], table.iloc[:, -1]
    neurons = pd.read_csv(SHARED / "data" / "neurons.csv")
    for target in neurons.columns[-4:]:
        found[target] = neurons.filter(regex="^e_"), neurons[target]
    return found


def knotwork(train, target, test, truth):
    from knotwork.estimators import DensityRegressor

    seconds, model = timed(lambda: DensityRegressor(n_jobs=1).fit(train, target))
    density = model.predict_density(test)
    return seconds, density.ppf(LEVELS[:, None]), density.logpdf(truth)


def ngboost(train, target, test, truth):
    from ngboost import NGBRegressor

    seconds, model = timed(lambda: NGBRegressor(verbose=False, random_state=0).fit(train, target))
    normal = model.pred_dist(test).dist
    return seconds, normal.ppf(LEVELS[:, None]), normal.logpdf(truth)


def forest(train, target, test, truth):
    from quantile_forest import RandomForestQuantileRegressor

    seconds, model = timed(lambda: RandomForestQuantileRegressor(random_state=0).fit(train, target))
    return seconds, model.predict(test, quantiles=list(LEVELS)).T, np.nan


def scores(method, features, target):
    """Means over the splits. Everyone's CRPS is twice the pinball loss, averaged over LEVELS."""
    if method is not knotwork:
        features = pd.get_dummies(features).to_numpy(float)
    rows = []
    for seed in range(SPLITS):
        train, test, known, truth = train_test_split(
            features, target.to_numpy(float), test_size=0.1, random_state=seed
        )
        seconds, quantiles, logs = method(train, known, test, truth)
        gaps, (low, high) = truth - quantiles, quantiles[np.isin(LEVELS, (0.05, 0.95))]
        rows.append(
            {
                "crps": 2 * np.mean(gaps * (LEVELS[:, None] - (gaps < 0))),
                "nll": -np.mean(logs),
                "covered": np.mean((low <= truth) & (truth <= high)),
                "seconds": seconds,
                "rows": len(truth),
            }
        )
    return pd.DataFrame(rows).mean()


def report(ours, boosted, trees):
    """Print three frames of `scores`, each with one row for each task."""
    table = pd.DataFrame(
        {
            "CRPS": ours.crps,
            "of NGBoost's": ours.crps / boosted.crps,
            "of quantile-forest's": ours.crps / trees.crps,
            "NLL": ours.nll,
            "NGBoost's NLL": boosted.nll,
            "90% covers": ours.covered,
            "fit, s": ours.seconds,
            "times faster than NGBoost": boosted.seconds / ours.seconds,
        }
    )
    rows = table.reset_index(names="task").to_dict("records")
    ratios = table.loc[list(HEADLINE)].filter(like="of ").apply(gmean)
    rows.append({"task": f"geometric mean of {', '.join(HEADLINE)}", **ratios})
    rows.append({"task": "all rows", "90% covers": np.average(ours.covered, weights=ours.rows)})
    print_table("Predictive distributions", rows)


def main():
    every = tasks()
    knotwork(*every["yacht"], *every["yacht"])  # Compiles the kernels.
    with threadpool_limits(1):
        results = [
            pd.DataFrame({name: scores(method, *task) for name, task in every.items()}).T
            for method in (knotwork, ngboost, forest)
        ]
    report(*results)
