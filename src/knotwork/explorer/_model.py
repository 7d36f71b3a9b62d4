"""What the page is told about a network: its diagram once, and then beliefs for each change."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import ImpossibleEvidenceError, KnotworkError, TooLargeError
from ..factors import Categorical, Density
from ..inference import Posterior
from ..networks import BayesianNetwork, Network
from ..plotting import Card, diagram_of, require_drawable, span
from ..variables import Discrete
from ._findings import Finding, read_findings

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
MOST_STATES = 100_000  # Every update carries a number for each.

_LEAST_CELLS = 80
_MOST_SUSPECTS = 60  # Finding a conflict takes one query for each finding.


class Model:
    """A network with its priors and its diagram. Answers are plain data, ready for JSON."""

    def __init__(self, net: Network):
        require_drawable(len(net.variables))
        discrete = {name: v for name, v in net.variables.items() if isinstance(v, Discrete)}
        if (states := sum(map(len, discrete.values()))) > MOST_STATES:
            raise TooLargeError(
                f"The explorer shows up to {MOST_STATES:,} states in all, and this network has "
                f"{states:,}. Query the variables that you need."
            )
        self._net = net
        prior = net.query()
        priors = prior.marginals()
        self._log_total = prior.log_evidence  # A Markov network's is not 0.
        self._labels = {name: _labels(variable) for name, variable in discrete.items()}
        self._points = {name: _points(p) for name, p in priors.items() if name not in discrete}
        diagram = diagram_of(net, priors)
        self.description = {
            "width": diagram.width,
            "height": diagram.height,
            "directed": diagram.directed,
            "quantiles": QUANTILES,
            "cards": [self._card(card, priors[card.variable.name]) for card in diagram.cards],
            "arcs": [
                {
                    "start": arc.start,
                    "end": arc.end,
                    "thickness": arc.thickness,
                    "paths": arc.route.svg(arc.thickness),
                }
                for arc in diagram.arcs
            ],
        }

    def answer(self, request: object) -> dict[str, Any]:
        """The beliefs under a list of findings, or the few of them that cannot all hold."""
        findings = read_findings(request, self._net.variables, self._labels)
        try:
            posterior = self._query(findings)
            marginals = posterior.marginals()
        except ImpossibleEvidenceError:
            return {"conflict": [finding.name for finding in self._conflict(findings)]}
        beliefs = []
        for name in self._net.variables:
            known = name in marginals or name in self._labels
            belief = (marginals.get(name) or posterior[name]) if known else None
            beliefs.append(self._belief(name, belief))
        return {"logEvidence": posterior.log_evidence - self._log_total, "beliefs": beliefs}

    def _query(self, findings: Sequence[Finding]) -> Posterior:
        net = self._net
        if forced := {finding.name: finding.value for finding in findings if finding.forced}:
            if not isinstance(net, BayesianNetwork):
                raise KnotworkError("A Markov network has no causes, so it takes no interventions.")
            net = net.do(forced)
        return net.query({f.name: f.value for f in findings if not f.forced})

    def _conflict(self, findings: list[Finding]) -> list[Finding]:
        """Leave out each finding in turn, for good if the rest are still impossible."""
        for suspect in findings if len(findings) <= _MOST_SUSPECTS else ():
            rest = [finding for finding in findings if finding is not suspect]
            try:
                self._query(rest).log_evidence  # noqa: B018
            except ImpossibleEvidenceError:
                findings = rest
        return findings

    def _card(self, card: Card, prior: Categorical | Density) -> dict[str, Any]:
        name = card.variable.name
        values = (
            {"states": list(self._labels[name])}
            if name in self._labels
            else {"points": self._points[name].tolist()}
        )
        return values | {
            "name": name,
            "kind": card.kind,
            "box": [card.x, card.y, card.width, card.height],
            "labelWidth": card.label_width,
            "prior": self._belief(name, prior),
        }

    def _belief(self, name: str, belief: Categorical | Density | None) -> dict[str, Any] | None:
        """None stands for a continuous variable that is observed exactly, or set by force."""
        if isinstance(belief, Density):
            return {
                "below": belief.cdf(self._points[name]).round(7).tolist(),
                "mean": belief.mean(),
                "std": belief.std(),
                "quantiles": belief.ppf(QUANTILES).tolist(),
            }
        if belief is None or name not in self._labels:
            return None
        return {"shares": belief.probabilities.tolist()}


def _labels(variable: Discrete) -> Mapping[str, Any]:
    """Each state by its text.

    >>> list(_labels(Discrete("x", [1, "1", "a"])))
    ['1', "'1'", 'a']
    """
    counts = Counter(map(str, variable.states))
    return {(repr(s) if counts[str(s)] > 1 else str(s)): s for s in variable.states}


def _points(prior: Density) -> NDArray[np.float64]:
    """Round values across a density. The pointer snaps to them, so what it reads off is exact."""
    low, high = span(prior)
    widest = (high - low) / _LEAST_CELLS
    power = math.floor(math.log10(widest))
    digit = max(digit for digit in (1, 2, 5) if digit == 1 or digit * 10.0**power <= widest)
    step = digit * 10.0**power
    multiples = range(math.floor(low / step), math.ceil(high / step) + 1)
    points = [float(f"{multiple * digit}e{power}") for multiple in multiples]
    return np.unique(np.clip(points, *prior.support()))
