import socket

import pytest

import gfc
from gfc.cli import main
from tests.running.helpers import CLEAN, QUERY, save


@pytest.fixture
def tables(tmp_path):
    return {"t": save(tmp_path / "t.csv", CLEAN)}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys, tables):
    """Calls gfc in a folder that holds q.sql and t.csv. Gives the status, the output and the messages."""
    save(tmp_path / "q.sql", QUERY)
    monkeypatch.chdir(tmp_path)

    def call(*words):
        status = main(list(map(str, words)))
        return (status, *capsys.readouterr())

    return call


@pytest.fixture
def closed_port():
    """A port that this test holds, and does not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def drawn(tmp_path, monkeypatch):
    """Runs a query with a plot, and gives the figure without the cost of rendering it."""
    figures = []
    monkeypatch.setattr(
        "matplotlib.figure.Figure.savefig", lambda figure, path, **_: (figures.append(figure), path.touch())
    )

    def draw(sql, tables, **options):
        gfc.run(sql, tables, plot=tmp_path / "out.png", **options)
        return figures[-1]

    return draw
