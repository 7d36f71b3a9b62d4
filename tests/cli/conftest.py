from types import SimpleNamespace

import numpy as np
import pytest

import knotwork as kw
from knotwork.cli import run


@pytest.fixture
def knotwork(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder that holds `garden.json`, and give what it printed."""
    monkeypatch.chdir(tmp_path)
    kw.write(garden(), "garden.json")

    def command(line, *more, status=0):
        found = run([*line.split(), *map(str, more)])
        out, err = capsys.readouterr()
        notes = [note for note in err.splitlines() if "compiling" not in note]
        assert found == status, err
        return SimpleNamespace(out=out, notes=notes)

    return command


def garden():
    """Rain makes the grass wet. Depth has the density 2(1 - x) without rain, and 2x with it."""
    rain, wet = kw.Discrete("rain", ["no", "yes"]), kw.Discrete("wet", ["no", "yes"])
    snails, depth = kw.Discrete("snails", [0, 1, 5]), kw.Continuous("depth", (0, 1))
    return kw.BayesianNetwork(
        [
            kw.Conditional(rain, table=[0.75, 0.25]),
            kw.Conditional(wet, [rain], [[0.8, 0.2], [0.0, 1.0]]),
            kw.Conditional(snails, [wet], [[0.9, 0.1, 0.0], [0.2, 0.3, 0.5]]),
            kw.Conditional(depth, [rain], np.eye(2), bases={"depth": kw.Basis([0, 1], 2)}),
        ]
    )
