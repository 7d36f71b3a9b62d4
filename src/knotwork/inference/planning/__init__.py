"""From a question to a plan: select, wire, order and record. Importing this imports Numba."""

from ._drafts import Draft, Plan, choose, request, slots_for
from ._wiring import Request

__all__ = ["Draft", "Plan", "Request", "choose", "request", "slots_for"]
