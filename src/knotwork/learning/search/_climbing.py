"""Iterated local search over graphs without cycles.

A climb adds, deletes, reverses and swaps arcs, best move first. It then gets stuck, mostly on arcs
that point the wrong way. So each variable in turn is shaken: some of its arcs are banned, the
graph climbs without them and then with them, and the outcome is kept unless it is worse.
"""

import heapq
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ._budget import Budget, Change
from ._constraints import Constraints
from ._sets import members, set_of

_NOISE = 1e-6  # Smaller gains are rounding: equivalent graphs have equal scores.
_NOTHING = -1


class Scores(Protocol):
    """A score that is a sum over families."""

    def family(self, child: int, parents: int) -> float:
        """The score of a child with a set of parents."""

    def gains(self, child: int, parents: int, among: int) -> NDArray[np.float64]:
        """What each column would add as one more parent. Only those `among` need be right."""


class Climber:
    """A graph that improves itself. Each arc has a price, on top of the scores of the families."""

    def __init__(
        self,
        scores: Scores,
        arc_price: float,
        constraints: Constraints,
        start: Sequence[int],
        budget: Budget | None,
        advance: Callable[[float], None],
    ):
        self._scores, self._arc_price, self._budget = scores, arc_price, budget
        self._required, self._allowed = constraints.required, constraints.allowed
        self._most, self._advance = constraints.most, advance
        count = len(start)
        self._everything = (1 << count) - 1
        self.parents, self._children, self._banned = [0] * count, [0] * count, [0] * count
        self._families: list[dict[int, float]] = [{} for _ in start]
        self._additions: list[dict[int, list[tuple[float, int]]]] = [{} for _ in start]
        self._moves: list[dict[int, list[tuple[float, int, int]]]] = [{} for _ in start]
        self._drops: list[dict[int, dict[int, float]]] = [{} for _ in start]
        self._before: dict[int, int] = {}
        for child, parents in enumerate(start):
            self._set(child, parents)

    def score(self) -> float:
        """The score of the whole graph."""
        return sum(self._family(*family) for family in enumerate(self.parents))

    def climb(self) -> None:
        """Make single moves until none helps."""
        self._climb(self._everything)

    def shake(self, variables: int, chance: random.Random) -> int:
        """Shake these variables once each. Gives those near an improvement, to shake again."""
        again = 0
        for variable in chance.sample(members(variables), variables.bit_count()):
            for bans in self._shakes(variable):
                if self._try(bans):
                    for changed, old in self._before.items():
                        if old != self.parents[changed]:
                            again |= 1 << changed | old | self.parents[changed]
        self.climb()
        return again

    def _shakes(self, variable: int) -> Iterator[dict[int, int]]:
        """Bans that make the variable a root: the parents that each of some children loses."""
        parents, root = self.parents, {variable: self._everything}
        if parents[variable] != self._required[variable]:
            yield self._chains_above(variable) | root
        # A wrong direction is paid for with extra arcs, which close triangles. Only there is it
        # worth also making the variable the one parent of its neighbours.
        near = parents[variable] | self._children[variable]
        in_triangles = set_of(other for other in members(near) if parents[other] & near)
        others = self._everything ^ 1 << variable
        if in_triangles and parents[variable].bit_count() > 1:
            yield dict.fromkeys(members(parents[variable]), others) | root
        for child in members(in_triangles & self._children[variable]):
            yield {child: others} | root

    def _chains_above(self, variable: int) -> dict[int, int]:
        """Bans that turn around each unbranched path from a root to one of the variable's parents.

        Left as it is, such a path would meet the variable's reversed arc head on.
        """
        bans: dict[int, int] = {}
        for parent in members(self.parents[variable]):
            chain, link = {}, parent
            while self.parents[link].bit_count() == 1:
                chain[link] = self.parents[link]
                link = chain[link].bit_length() - 1
            if not self.parents[link]:
                bans |= chain
        return bans

    def _try(self, bans: dict[int, int]) -> bool:
        """Whether the graph improved. One that is as good is kept too, to cross plateaus."""
        self._before, touched = {}, 0
        for child, banned in bans.items():
            self._banned[child] = banned
            touched |= self._set(child, self.parents[child] & ~banned | self._required[child])
        self._climb(touched)
        for child in bans:
            self._banned[child] = 0
        self._climb(set_of(bans))
        gain = sum(
            self._family(child, self.parents[child]) - self._family(child, old)
            for child, old in self._before.items()
            if old != self.parents[child]
        )
        if not gain > -_NOISE:
            for child, old in self._before.items():
                self._set(child, old)
        return gain > _NOISE

    def _climb(self, touched: int) -> None:
        queue: list[tuple[float, int, int, Change]] = []
        moves_made = 0
        while True:
            for child in members(touched):
                gain, change = self._best_move(child, None)
                if gain:
                    heapq.heappush(queue, (-gain, child, moves_made, change))
            if not queue:
                return
            promised, child, when, change = heapq.heappop(queue)
            touched = 0
            if when < moves_made or self._budget:
                gain, change = self._best_move(child, self._budget)
                if gain < -promised:
                    if gain:
                        heapq.heappush(queue, (-gain, child, moves_made, change))
                    continue
            moves_made += 1
            for child, parents in change:
                touched |= self._set(child, parents) | self._worth_reversing(child, parents)

    def _worth_reversing(self, child: int, parents: int) -> int:
        """The parents that would gain more from the child than it does from them."""
        worth = 0
        for parent, change in self._deletions(child, parents).items():
            for gain, added, _ in self._ranked_moves(parent, self.parents[parent]):
                if gain + change <= _NOISE:
                    break
                if added == child:
                    worth |= 1 << parent
        return worth

    def _best_move(self, child: int, budget: Budget | None) -> tuple[float, Change]:
        """The best move that changes the child's parents, with a gain of 0 if none helps."""
        best = 0.0
        best_change: Change = ()
        children, banned, below = self._children[child], self._banned[child], -1
        if banned == self._everything:
            return best, best_change
        for gain, added, parents in self._ranked_moves(child, self.parents[child]):
            if gain <= best:
                break
            if added == _NOTHING:
                return gain, ((child, parents),)
            if banned >> added & 1:
                continue
            if children >> added & 1:  # The arc is there, and has to be reversed.
                if self._required[added] >> child & 1:
                    continue
                theirs = self.parents[added]
                gain += self._deletions(added, theirs)[child]
                if not (gain > best and gain > _NOISE):
                    continue
                if _reach(children ^ 1 << added, self._children) >> added & 1:
                    continue
                change: Change = ((added, theirs ^ 1 << child), (child, parents))
            else:
                if below < 0:
                    below = _reach(children, self._children)
                if below >> added & 1:
                    continue
                change = ((child, parents),)
            if budget is None or budget.allows(self.parents, change):
                best, best_change = gain, change
        return best, best_change

    def _set(self, child: int, parents: int) -> int:
        """Give a child new parents. Returns it and those that it lost, who have new moves."""
        old = self.parents[child]
        self._before.setdefault(child, old)
        for parent in members(old ^ parents):
            self._children[parent] ^= 1 << child
        self.parents[child] = parents
        return old & ~parents | 1 << child

    def _ranked_moves(self, child: int, parents: int) -> list[tuple[float, int, int]]:
        """Each helpful move, whatever the rest of the graph: gain, added parent, new parents."""
        moves = self._moves[child].get(parents)
        if moves is None:
            moves = [
                (gain, added, parents | 1 << added)
                for gain, added in self._helpful_additions(child, parents)
            ]
            for dropped, change in self._deletions(child, parents).items():
                rest = parents ^ 1 << dropped
                if change > _NOISE:
                    moves.append((change, _NOTHING, rest))
                moves += [
                    (change + gain, added, rest | 1 << added)
                    for gain, added in self._helpful_additions(child, rest)
                    if change + gain > _NOISE and added != dropped
                ]
            moves.sort(reverse=True)
            self._moves[child][parents] = moves
            self._advance(1)
        return moves

    def _deletions(self, child: int, parents: int) -> dict[int, float]:
        """What the score gains, usually less than nothing, without each parent that may go."""
        changes = self._drops[child].get(parents)
        if changes is None:
            score = self._family(child, parents)
            self._drops[child][parents] = changes = {
                dropped: self._family(child, parents ^ 1 << dropped) - score
                for dropped in members(parents & ~self._required[child])
            }
        return changes

    def _helpful_additions(self, child: int, parents: int) -> list[tuple[float, int]]:
        found = self._additions[child].get(parents)
        if found is None:
            found = self._additions[child][parents] = []
            among = self._allowed[child] & ~parents
            if self._budget:
                among &= self._budget.may_join(parents | 1 << child)
            if among and parents.bit_count() < self._most[child]:
                gains = self._scores.gains(child, parents, among) - self._arc_price
                helpful = (gains > _NOISE).nonzero()[0].tolist()
                found += [(gains.item(added), added) for added in helpful if among >> added & 1]
        return found

    def _family(self, child: int, parents: int) -> float:
        score = self._families[child].get(parents)
        if score is None:
            score = self._scores.family(child, parents) - self._arc_price * parents.bit_count()
            self._families[child][parents] = score
        return score


def _reach(variables: int, neighbours: list[int]) -> int:
    """The variables, and all that a path leads to from them."""
    found = front = variables
    while front:
        reached = 0
        for variable in members(front):
            reached |= neighbours[variable]
        front = reached & ~found
        found |= front
    return found
