import base64
import json
import sys
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest

from agent.offline.evaluation.details import ERROR_COLOURS
from tests.agent.recordings import square_scene, write_images, write_sequence


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, tag, attribute):
        return [own[attribute] for name, own in self.elements if name == tag and attribute in own]

    def picture(self):
        return cv2.imdecode(np.frombuffer(content(self.values("img", "src")[0]), np.uint8), cv2.IMREAD_COLOR)[..., ::-1]


def content(address):
    return base64.b64decode(address.partition(",")[2])


@pytest.fixture
def report(stillwatch, tmp_path):
    def make(*arguments):
        ended = stillwatch("evaluate", *arguments, "--jobs", 1, "--json", "--report", tmp_path / "report.html")
        return Page(tmp_path / "report.html"), json.loads(ended.out)

    return make


@pytest.fixture
def flawed(tmp_path):
    """Perfect masks, but for frame 16, which misses half of the square and invents a corner."""
    masks = [truth for _, truth in square_scene()]
    masks[15][16:24], masks[15][48:, 80:] = 0, 255
    return write_sequence(tmp_path / "yard"), "--masks", write_images(tmp_path / "flawed", masks)


def test_the_worst_frame_is_shown_with_its_errors_coloured(report, flawed):
    page, _ = report(*flawed)
    assert page.values("img", "alt") == ["Errors in frame 16"]
    assert "256 false, 128 missed" in page.text
    for kind, at in {"missed": (20, 8), "found": (28, 8), "false": (56, 88)}.items():
        assert np.abs(page.picture()[at] - np.array(ERROR_COLOURS[kind])).max() < 45


def test_the_curve_begins_with_the_foreground_and_follows_f(report, flawed):
    (path,) = report(*flawed)[0].values("path", "d")
    assert path.startswith(f"M{100 * 5 / 29:.2f} 60h0L")
    assert [step.split()[1] for step in path.split("L")[1:]] == ["0"] * 24


def test_privacy_regions_are_blank_in_the_pictures(report, flawed, tmp_path):
    assert report(*flawed)[0].picture()[:16, 64:].min() > 20
    (tmp_path / "settings.toml").write_text("[detection.privacy]\nwindow = [[0.5, 0], [1, 0], [1, 0.5], [0.5, 0.5]]")
    assert report(*flawed, "--config", tmp_path / "settings.toml")[0].picture()[:16, 64:].max() < 3


def test_the_page_holds_the_results_and_needs_nothing_else(report, tmp_path):
    sequence = write_sequence(tmp_path / "yard")
    page, results = report(sequence, "--model", "mog2", "--sweep", "threshold=1,2,4,8,16,32,64")
    assert json.loads(content(page.values("a", "href")[0])) == results
    assert all(f"{model['mean']['f_measure']:.4f}" in page.text for model in results["models"])
    assert (len(page.values("circle", "r")), len(page.values("path", "d"))) == (7, 6)
    addresses = [own[key] for _, own in page.elements for key in ("src", "href") if key in own]
    assert all(address.startswith(("data:", "#")) for address in addresses)


def test_names_stay_text(report, tmp_path):
    name = '"><u id=x>&amp;{{7*7}}'
    for folder in (f"{name}/{name}", "plain/b"):
        write_sequence(tmp_path / "data" / folder, "15 17", count=17)
    write_images(tmp_path / name / name / name, [truth for _, truth in square_scene(count=17)])
    write_images(tmp_path / name / "plain/b", [truth for _, truth in square_scene(count=17)])
    page, _ = report(tmp_path / "data", "--masks", tmp_path / name, "--model", f"{MODEL},note={name}")
    assert "u" not in {tag for tag, _ in page.elements}
    assert f"{name}/{name}" in page.text
    assert f"{MODEL},note={name}" in page.values("th", "title")


def test_a_single_frame_makes_a_report(report, tmp_path):
    page, _ = report(write_sequence(tmp_path / "yard", "1 1", count=1), "--model", "mog2")
    assert "1 model on 1 sequence" in page.text


def test_a_missing_library_is_named_with_its_extra(stillwatch, flawed, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    assert "pip install -e '.[evaluation]'" in stillwatch("evaluate", *flawed, "--report", tmp_path / "report.html").err


MODEL = "tests.agent.cli.test_evaluate_report:Blind"


class Blind:
    def __init__(self, note):
        pass

    def apply(self, frame):
        return np.zeros(frame.shape[:2], bool)
