"""Primo's three examples."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("name", "risk"), [("joint", "0.7000"), ("clique_tree", "0.7000"), ("decoupled", "0.5410")]
)
def test_benitos_risk(name, risk, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    runpy.run_path(str(EXAMPLES / f"cystic_fibrosis_{name}.py"), run_name="__main__")
    assert f"Benito's risk is {risk}." in capsys.readouterr().out
