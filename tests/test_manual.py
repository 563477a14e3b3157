"""The manual's links lead somewhere, and its examples of the models run."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run_examples(page):
    names = {}
    for example in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/algorithms" / page).read_text(encoding="utf-8"), re.DOTALL
    ):
        exec(example, names)
    return names


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda page: str(page.relative_to(ROOT))
)
def test_relative_links_name_files_and_headings_that_exist(page):
    for file, heading in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_python_examples_of_the_models_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples("models.md")
    assert names["counts"].f_measure > 0.7
    assert names["frame"].shape == (240, 320, 4)


def test_the_python_example_of_the_batch_methods_runs():
    names = run_examples("low-rank.md")
    assert names["parts"].converged
    assert names["masks"].any()


def test_the_python_example_of_the_graphical_models_runs():
    names = run_examples("graphical-models.md")
    assert (names["solution"].labels.tolist(), names["solution"].energy) == ([0, 0, 0], 1)
    assert [each.energy for each in names["three_best"]] == [1, 3, 4]
