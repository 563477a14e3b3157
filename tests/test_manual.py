"""The manual's tables are current, its links lead somewhere, and its examples work."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

from agent.cli.app import app
from agent.messages import Problems, SentEvent
from algorithms.metrics import Confusion
from algorithms.synthetic import demo_scene
from docs.generate import TABLES, render
from stillwatch import load_settings
from tests.agent.recordings import write_video

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def read(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", read(page), re.DOTALL)


def links(page):
    found = re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", read(page))
    return [((page.parent / file).resolve() if file else page, heading) for file, heading in found]


def run_examples(page):
    names = {}
    for example in examples(page, "python"):
        exec(example, names)
    return names


@each_page
def test_generated_tables_are_current(page):
    assert render(read(page)) == read(page), "run: make docs"


def test_every_generated_table_is_on_one_page():
    shown = [name for page in PAGES for name in re.findall(r"(?m)^<!-- generated: (.*) -->$", read(page))]
    assert sorted(shown) == sorted(TABLES)


def test_a_stale_table_is_replaced_and_the_text_around_it_is_kept():
    fresh = render("Before\n<!-- generated: detection -->\n| `gone` |\n<!-- end -->\nAfter\n")
    assert re.fullmatch(r"(?s)Before\n.*\| `off_delay` \| `5` \|.*\nAfter\n", fresh)
    assert "`gone`" not in fresh


@each_page
def test_relative_links_name_files_and_headings_that_exist(page):
    for target, heading in links(page):
        assert target.exists(), target
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", read(target))
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_readme_or_the_index_of_benchmarks_leads_to_every_page():
    linked = {target for index in (PAGES[0], ROOT / "docs/benchmarks.md") for target, _ in links(index)}
    assert {page.resolve() for page in PAGES} - linked <= {PAGES[0].resolve()}


@each_page
def test_the_examples_of_settings_load(page, tmp_path):
    for example in examples(page, "toml"):
        (tmp_path / "settings.toml").write_text(example, encoding="utf-8")
        load_settings(tmp_path / "settings.toml")


def test_the_examples_of_commands_use_options_that_exist():
    lines = [line for page in PAGES for example in examples(page, "sh") for line in example.splitlines()]
    calls = [found[1] for line in lines if (found := re.match(r"(?:sudo -u \w+ )?stillwatch (.*)", line))]
    assert calls
    for call in calls:
        command, words = get_command(app), shlex.split(call, comments=True)
        while hasattr(command, "get_command"):
            command = command.get_command(None, words.pop(0))
        options = {name for option in command.params for name in option.opts}
        assert {word for word in words if word.startswith("--")} <= options, call


def test_the_examples_of_messages_are_valid():
    assert SentEvent.model_validate_json(examples("mqtt.md", "json")[0]).objects
    assert Problems.model_validate_json(examples("guides/problems.md", "json")[0]).problems


def test_the_python_examples_of_the_pipeline_and_a_model_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "door.mp4", [frame for _, frame, _ in demo_scene().frames(seconds=4)], fps=25)
    names = run_examples("python.md")
    assert (names["events"][0].event_type, names["events"][-1].event_type) == ("start", "end")
    assert names["mask"].any()
    assert (names["resumed"].background() == names["model"].background()).all()


def test_the_guides_own_model_finds_a_walker():
    model, counts = run_examples("guides/own-model.md")["Difference"](), Confusion()
    for _, frame, truth in demo_scene().frames(seconds=3):
        counts += Confusion.of(model.apply(frame).astype(np.uint8) * 255, truth)
    assert counts.recall > 0.7
    assert counts.specificity > 0.95


def test_the_python_example_of_the_disturbances_runs():
    assert run_examples("algorithms/disturbances.md")["truth"].any()


def test_the_python_example_of_the_batch_methods_runs():
    names = run_examples("algorithms/low-rank.md")
    assert names["parts"].converged
    assert names["masks"].any()


def test_the_python_example_of_the_graphical_models_runs():
    names = run_examples("algorithms/graphical-models.md")
    assert (names["solution"].labels.tolist(), names["solution"].energy) == ([0, 0, 0], 1)
    assert [each.energy for each in names["three_best"]] == [1, 3, 4]
