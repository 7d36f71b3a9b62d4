"""Saving a picture."""

import io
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
    extension = Path(path).suffix.lower()
    if extension not in _FORMATS:
        raise KnotworkError(f"Cannot save a picture as {path}. End its name in .png, .svg or .pdf.")
    figure = ax.figure.figure
    width, height = figure.get_size_inches()
    # Drawn in memory, because Matplotlib's PDF writer hides a full disk behind an error of its own.
    picture, dpi = io.BytesIO(), min(_DPI, (_MOST_PIXELS / (width * height)) ** 0.5)
    figure.savefig(picture, format=extension[1:], dpi=dpi)
    with replacing(path) as draft:
        draft.write_bytes(picture.getbuffer())
