import gzip
import json
from types import SimpleNamespace

import numpy as np
import pytest

from agent.offline import graphical
from algorithms.graphical import pairwise_model
from algorithms.graphical.synthetic import random_complete_model
from algorithms.graphical.uai import write_uai
from tests.algorithms.graphical.brute_force import all_energies

MODEL = random_complete_model(5, 4)


def saved(path, model=MODEL):
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "wb") as stream:
        write_uai(model, stream)
    return path


@pytest.mark.parametrize(("name", "method"), [("a.uai", "auto"), ("A.UAI.GZ", "astar"), ("a.uai.gz", "fans,size=5")])
def test_the_optimum_is_printed_as_json(stillwatch, tmp_path, name, method):
    result = stillwatch("solve", saved(tmp_path / name), "--method", method, "--json")
    found, energies = json.loads(result.out), all_energies(MODEL)
    assert (result.status, result.err, found["certified"]) == (0, "", True)
    assert energies[tuple(found["labels"])] == energies.min()
    assert (found["energy"], found["lower_bound"]) == pytest.approx((energies.min(), energies.min()))
    assert found["seconds"] > 0


@pytest.mark.parametrize(("written", "named"), [("a.gz", "a.uai"), ("a.uai", "a.gz")])
def test_gzip_is_known_by_the_content(stillwatch, tmp_path, written, named):
    result = stillwatch("solve", saved(tmp_path / written).rename(tmp_path / named), "--json")
    assert json.loads(result.out)["energy"] == pytest.approx(all_energies(MODEL).min())


def test_loading_code_counts_neither_as_solving_nor_in_the_limit(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(graphical, "time", SimpleNamespace(monotonic=lambda: now[0]))

    def solver(_model, budget):
        with budget.paused():
            now[0] += 100
        now[0] += 2
        return budget.seconds_left()

    assert graphical.timed_solution(MODEL, solver, 5, 1) == (3, 2)


def test_infinite_values_are_null_in_json(stillwatch, tmp_path):
    impossible = saved(tmp_path / "a.uai", pairwise_model([[0], [0]], {(0, 1): [[np.inf]]}))
    result = stillwatch("solve", impossible, "--json")
    assert json.loads(result.out).items() >= {"energy": None, "lower_bound": None, "certified": True}.items()
    assert "probability 0" in result.err


def test_a_time_limit_gives_an_uncertified_answer_and_says_so(stillwatch, tmp_path):
    result = stillwatch("solve", saved(tmp_path / "a.uai", random_complete_model(30, 20)), "--time-limit", 0.05)
    assert result.status == 0
    assert "certified    no" in result.out
    assert "raise --time-limit" in result.err


def test_a_full_memory_gives_an_uncertified_answer_and_says_so(stillwatch, tmp_path):
    path = saved(tmp_path / "a.uai", random_complete_model(20, 20))
    result = stillwatch("solve", path, "--method", "astar", "--memory", 1)
    assert "certified    no" in result.out
    assert "raise --memory" in result.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--method", "magic"], "choose from auto"),
        (["--method", "astar,depth=2"], "no parameter 'depth'"),
        (["--method", "min-cut"], "two labels"),
        (["--time-limit", "nan"], "more than 0"),
    ],
)
def test_a_wrong_option_is_named(stillwatch, tmp_path, options, cause):
    result = stillwatch("solve", saved(tmp_path / "a.uai"), *options)
    assert result.status == 2
    assert cause in result.err


@pytest.mark.parametrize(("name", "cause"), [("a.uai", "cut off"), ("a.uai.gz", "cannot unpack")])
def test_a_file_that_was_cut_off_is_named(stillwatch, tmp_path, name, cause):
    path = saved(tmp_path / name)
    path.write_bytes(path.read_bytes()[:500])
    result = stillwatch("solve", path)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
    assert name in result.err
