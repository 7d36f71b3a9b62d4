"""Choose how to answer each kind of single question, and remember the plans."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np

from ..memory import require_memory
from ._findings import Pattern
from ._flat import FlatNetwork
from ._layout import Codes, Flags, Selection
from .planning import Draft, choose, request, slots_for
from .running import Answering

_CACHE_BYTES = 128 << 20

# What planning a query costs, in operations of a running tape: for itself, and for each leaf.
_PLANNING, PLANNING_A_LEAF = 130_000, 1_300

_OUT_OF_REACH = 1e11
_WORTH_THINNING = 2e7  # A denser network is better cut down by each query's evidence.


Method = TypeVar("Method", bound=Callable[..., Answering | None])


def _remembered(method: Method) -> Method:
    """Keep a method's plans in its planner's cache, from which the oldest go when it is full.

    There is no lock, which a fork could leave held: at worst, two threads make the same plan.
    """

    @wraps(method)
    def recall(planner: "Planner", *question: Any) -> Answering | None:
        key = method.__name__, *question
        known = planner.cache.get(key)
        if known is None:
            answering = method(planner, *question)
            known = answering, answering.bytes_kept if answering else _CACHE_BYTES >> 10
            held = list(planner.cache.items())
            excess = sum([size for _, (_, size) in held]) + known[1] - _CACHE_BYTES
            for old, (_, size) in held:
                if excess <= 0:
                    break
                planner.cache.pop(old, None)
                excess -= size
            planner.cache[key] = known
        return known[0]

    return cast("Method", recall)


class Planner:
    """The plans of one network."""

    def __init__(self, flat: FlatNetwork):
        self.flat = flat
        self.cache: dict[tuple[Any, ...], tuple[Answering | None, int]] = {}

    @cached_property
    def universal(self) -> Answering | None:
        """One plan for all marginals under any evidence, if that beats planning each query."""
        if self.flat.lines:
            return None
        everyone = tuple(range(len(self.flat)))
        return self.standing(everyone, everyone)

    @cached_property
    def instant(self) -> Answering | None:
        """The universal plan, if it is so cheap that no question is worth its own."""
        if len(self.flat) > 256 or len(self.flat.given.tables) > 1 << 17:
            return None
        return self.universal

    @_remembered
    def standing(self, observable: tuple[int, ...], wanted: tuple[int, ...]) -> Answering | None:
        """A discrete network's plan that takes evidence as vectors and skips structural zeros."""
        flat = self.flat
        weighted, targets = flat.flags(observable), flat.flags(wanted)
        selection = choose(flat, flat.given.codes, weighted | targets, closed=True)
        asked = request(flat, weighted=weighted, changing=weighted, wanted=targets)
        draft = Draft(flat, selection, asked, quick=True)
        if draft.cost > _WORTH_THINNING:
            return None
        draft = draft.improved()
        # Evidence cuts the dense work down several times over, at the price of planning. A triple
        # is used up to three times, and takes half as long again as a dense operation.
        most = int((_planning(draft) + draft.cost / 2) / 4.5)
        plan = draft.record_thinned(most) if draft.cost < most or len(flat.risky_factors) else None
        if plan is None:
            return None
        return Answering(flat, [plan], slots_for(flat, targets, draft.degrees()), True)

    @_remembered
    def evidence(self, pattern: Pattern) -> Answering:
        """For the probability of the evidence alone."""
        codes, soft = self._unpack(pattern)
        selection = choose(self.flat, codes, soft, closed=True)
        plan = self._draft(selection, soft).record()
        return Answering(self.flat, [plan], np.zeros(1, dtype=np.int64), True)

    @_remembered
    def marginals(self, pattern: Pattern, target: int | None) -> Answering:
        """For the marginal of one variable, or of all that are unobserved."""
        codes, soft = self._unpack(pattern)
        wanted = codes[0] < 0 if target is None else self.flat.flags([target])
        drafts = self.drafts(codes, soft, wanted, everything=target is None)
        degrees = sum(draft.degrees() * own for draft, own in drafts)
        plans = tuple(draft.record() for draft, _ in drafts)
        complete = target is None and len(plans) == 1
        return Answering(
            self.flat, plans, slots_for(self.flat, wanted, np.asarray(degrees)), complete
        )

    def drafts(
        self, codes: Codes, soft: Flags, wanted: Flags, everything: bool
    ) -> list[tuple[Draft, Flags]]:
        """Drafts that between them give the wanted marginals, each with the ones that it gives."""
        selection = choose(self.flat, codes, soft | wanted, wanted, closed=everything)
        whole = self._draft(selection, soft, wanted=wanted)
        if everything and self.flat.directed and whole.cost > 10 * _planning(whole):
            return self._by_leaf(codes, soft, wanted, whole) or [(whole, wanted)]
        return [(whole, wanted)]

    def _by_leaf(
        self, codes: Codes, soft: Flags, wanted: Flags, whole: Draft
    ) -> list[tuple[Draft, Flags]]:
        """One draft for the ancestors of each unobserved leaf, unless that costs more than `whole`.

        Barren variables can tie a network into knots that no single marginal has to undo.
        """
        leaves = np.flatnonzero(wanted & ~soft & self.flat.childless)[::-1]
        budget = whole.cost - len(leaves) * _planning(whole) / 4
        drafts, left = [], wanted.copy()
        for leaf in [*leaves.tolist(), None]:
            if budget < 0:
                break
            seeds = left if leaf is None else self.flat.flags([leaf])
            selection = choose(self.flat, codes, soft | seeds, seeds)
            own = left & self.flat.flags(selection.hidden[: selection.starts[-1, 1]])
            if own.any():
                drafts.append((self._draft(selection, soft, wanted=own), own))
                budget -= drafts[-1][0].cost
                left = left & ~own
                if drafts[-1][0].cost > _OUT_OF_REACH:  # Refuse now, not after every other leaf.
                    return []
        # A lone draft is `whole` over again, but without the tables that are fully observed.
        return drafts if budget >= 0 and len(drafts) > 1 else []

    @_remembered
    def joints(self, pattern: Pattern, groups: tuple[tuple[int, ...], ...]) -> Answering:
        """For the joint posterior of each group of unobserved discrete variables."""
        flat = self.flat
        sizes = [math.prod(flat.sizes[number] for number in group) for group in groups]
        largest = groups[sizes.index(max(sizes))]
        require_memory(32 * sum(sizes), "This joint posterior", (flat.names[v] for v in largest))
        codes, soft = self._unpack(pattern)
        members = flat.flags([number for group in groups for number in group])
        selection = choose(flat, codes, soft | members, members)
        draft = self._draft(selection, soft, probes=groups)
        slots = slots_for(flat, flat.flags(), draft.degrees(), sizes)
        return Answering(flat, [draft.record()], slots, False)

    @_remembered
    def drawing(self, pattern: Pattern, maximised: tuple[int, ...]) -> Answering:
        """For draws of all that the evidence bears on, or for the best states of some variables."""
        codes, soft = self._unpack(pattern)
        targets = self.flat.flags(maximised)
        selection = choose(self.flat, codes, soft | targets, closed=True)
        weighted = soft | targets if maximised else self.flat.flags(slice(None))
        plan = self._draft(selection, soft, weighted=weighted, maximised=targets).record()
        return Answering(self.flat, [plan], np.zeros(1, dtype=np.int64), True)

    def _unpack(self, pattern: Pattern) -> tuple[Codes, Flags]:
        hidden = np.frombuffer(pattern[0], dtype=np.bool_)
        return -hidden[None].astype(np.int32), self.flat.flags(pattern[1])

    def _draft(
        self,
        selection: Selection,
        soft: Flags,
        weighted: Flags | None = None,
        wanted: Flags | None = None,
        maximised: Flags | None = None,
        probes: Sequence[Sequence[int]] = (),
    ) -> Draft:
        # Continuous evidence tends to come in a few patterns, with many values.
        reused = bool(self.flat.lines)
        asked = request(
            self.flat,
            weighted=soft if weighted is None else weighted,
            changing=soft if reused else None,
            wanted=wanted,
            maximised=maximised,
            probes=probes,
        )
        draft = Draft(self.flat, selection, asked, quick=reused)
        return draft.improved() if reused else draft


def _planning(draft: Draft) -> int:
    return _PLANNING + PLANNING_A_LEAF * len(draft.leaves)
