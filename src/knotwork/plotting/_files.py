"""Saving a picture."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import KnotworkError
from ..saving import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps", ".tif", ".tiff", ".webp")
_DPI, _MOST_PIXELS = 160, 4e7


def save(ax: "Axes", path: str | os.PathLike[str]) -> None:
    """Write the figure that holds `ax`, whole or not at all. The extension gives the format."""
    if Path(path).suffix.lower() not in _FORMATS:
        raise KnotworkError(f"Cannot save a picture as {path}. End its name in .png, .svg or .pdf.")
    figure = ax.figure.figure
    width, height = figure.get_size_inches()
    with replacing(path) as draft:
        figure.savefig(draft, dpi=min(_DPI, (_MOST_PIXELS / (width * height)) ** 0.5))
