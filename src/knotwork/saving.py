"""Files are written whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a draft path of the same name, which takes the place of `path` if the block succeeds."""
    target = Path(path).resolve()  # Write through a symbolic link, and leave the link.
    try:
        folder = tempfile.TemporaryDirectory(dir=target.parent, prefix=".knotwork-")
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    with folder:
        draft = Path(folder.name, Path(path).name)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EFBIG):  # Say which file did not fit.
                error.filename = os.fspath(path)
            raise
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
