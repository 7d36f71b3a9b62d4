"""Held-out log-likelihood of learned networks on real tables, beside Gaussian models."""

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture

import knotwork as kw

from ._common import SHARED, print_table, timed

TABLES = ("power", "sachs", "abalone", "wine-red", "concrete")


def split(name, seed=0):
    """A table's numeric columns, spread over their rounding steps, cut 80:20 at random.

    Repeated rows are dropped first, since they would leak across the cut.
    """
    random = np.random.default_rng(seed)
    frame = pd.read_csv(SHARED / "data" / f"{name}.csv").select_dtypes("number").drop_duplicates()
    frame = frame.astype(float).apply(_spread, random=random).sample(frac=1, random_state=seed)
    cut = len(frame) * 4 // 5
    return frame[:cut], frame[cut:]


def _spread(column, random):
    step = pd.Series(np.diff(np.unique(column)).round(9)).mode().min()
    return (column + step * random.uniform(-0.5, 0.5, len(column))).abs()  # None was negative.


def gaussian_mixture(train, test, most):
    """Mean held-out log-likelihood of the mixture that BIC picks, fitted on standard scores."""
    centre, scale = train.mean(), train.std()
    train, test = (((part - centre) / scale).to_numpy() for part in (train, test))
    fits = [GaussianMixture(k, random_state=0).fit(train) for k in range(1, most + 1)]
    return min(fits, key=lambda fit: fit.bic(train)).score(test) - np.log(scale).sum()


def learned(train, test):
    """Seconds to learn a network, the network, and its mean held-out log-likelihood."""
    kw.learn(train[:200], n_jobs=1)  # Loads the kernels.
    seconds, net = timed(lambda: kw.learn(train, n_jobs=1))
    return seconds, net, net.log_likelihood(test).mean()


def _compare(name):
    train, test = split(name)
    seconds, net, ours = learned(train, test)
    peer_seconds, mixture = timed(lambda: gaussian_mixture(train, test, most=20))
    net.query().marginals()
    return {
        "table": name,
        "knotwork": f"{ours:.3f}",
        "complete Gaussian network": f"{gaussian_mixture(train, test, most=1):.3f}",
        "Gaussian mixture": f"{mixture:.3f}",
        "knotwork s": seconds,
        "mixture search s": peer_seconds,
        "speed-up": peer_seconds / seconds,
        "all posteriors s": timed(lambda: net.query().marginals())[0],
    }


def main():
    print_table("Held-out log-likelihood per row", [_compare(name) for name in TABLES])
