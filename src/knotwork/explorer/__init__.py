"""A local web page on which every posterior follows the evidence as it is clicked and dragged."""

from ._server import Explorer

__all__ = ["Explorer"]
