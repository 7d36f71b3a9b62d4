import os
import subprocess
import sys
from pathlib import Path

import pytest


def test_a_short_seeded_run():
    pytest.importorskip("resource")
    subprocess.run(
        [sys.executable, "-m", "tests.formats.fuzz", "200"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # Each thread's buffer counts to the cap.
        check=True,
    )
