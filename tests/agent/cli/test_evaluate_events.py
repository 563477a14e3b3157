import json

import pytest

from tests.agent.recordings import square_images, write_video

BRIGHT = "tests.agent.cli.test_evaluate:Bright"


@pytest.fixture
def evaluate(stillwatch, tmp_path):
    """The square arrives at 4 s, and the recording ends at 6 s."""
    video = write_video(tmp_path / "square.mp4", square_images(count=60, arrives=40))

    def call(rows, *options):
        (tmp_path / "labels.csv").write_text(f"start,end\n{rows}")
        return stillwatch("evaluate", video, "--labels", tmp_path / "labels.csv", "--model", BRIGHT, *options)

    return call


def test_events_of_several_models_are_scored_side_by_side(evaluate):
    seeing, blind = json.loads(evaluate("0,1\n4,6", "--json", "--model", f"{BRIGHT},level=255").out)["models"]
    assert (seeing["recall"], seeing["false_events"], seeing["missed"]) == (0.5, 0, [[0, 1]])
    assert 0 < seeing["median_delay"] <= 1
    assert (blind["recall"], blind["events"], blind["median_delay"]) == (0, 0, None)


def test_an_unlabelled_event_is_false(evaluate):
    assert evaluate("").out.splitlines()[-1].split()[1:6] == ["0", "1", "-", "1", "600.0"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["40,60"], "after the recording's 6 s"), (["4,x"], "line 2"), (["4,6", "--tolerance", "nan"], "--tolerance")],
)
def test_a_mistake_gets_one_message(evaluate, arguments, message):
    result = evaluate(*arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
