import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure


def test_table_1(fw2v):
    rows = [line.split() for line in fw2v("weights -window 5 -sigma2 10").out.splitlines()[1:]]
    assert [int(position) for position, _ in rows] == [-5, -4, -3, -2, -1, 1, 2, 3, 4, 5]
    assert " ".join(weight for _, weight in rows[5:]) == "0.95 0.82 0.64 0.45 0.29"
    assert [weight for _, weight in rows] == [weight for _, weight in reversed(rows)]


@pytest.mark.parametrize(
    ("kind", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_figure_5(fw2v, monkeypatch, kind, start):
    saved, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: saved.append(f) or save(f, *a, **k))
    fw2v(f"weights -sigma2 10 -output figure.{kind}")
    assert Path(f"figure.{kind}").read_bytes().startswith(start)
    ((axes,),) = [figure.axes for figure in saved]
    curve, dots = (line.get_xydata().T for line in axes.lines)
    assert dots[0].tolist() == [-5, -4, -3, -2, -1, 1, 2, 3, 4, 5]
    assert all(np.allclose(weights, np.exp(-(at**2) / 20)) for at, weights in (curve, dots))
    assert " ".join(text.get_text() for text in axes.texts[5:]) == "0.95 0.82 0.64 0.45 0.29"


def test_a_figure_of_unknown_kind_is_refused(fw2v):
    outcome = fw2v("weights -output figure.doc", status=2)
    assert ".png" in outcome.err


def test_without_matplotlib_the_extra_is_named(fw2v, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    outcome = fw2v("weights -output figure.png", status=1)
    assert "[plot]" in outcome.err
    fw2v("weights")
