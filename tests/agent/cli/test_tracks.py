"""`replay --tracks` and `evaluate --tracks`."""

import json
import sys

import pytest

from tests.agent.recordings import square_images, write_images, write_video

BRIGHT = "tests.agent.cli.test_evaluate:Bright"
SQUARE = {frame: (3 * (frame - 16) + 1, 17, 16, 16) for frame in range(16, 41)}
"""Where the generated square is drawn, with frames and pixels counted from 1."""


@pytest.fixture
def frames(tmp_path):
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nframeRate=10\n")
    return write_images(tmp_path / "img1", square_images())


@pytest.fixture
def truth(tmp_path):
    rows = (",".join(map(str, (frame, 4, *box, 1, 1, 1))) for frame, box in SQUARE.items())
    (tmp_path / "gt.txt").write_text("\n".join(rows))
    return tmp_path / "gt.txt"


@pytest.fixture
def replay(stillwatch, frames):
    return lambda *options: stillwatch("replay", frames, "--model", BRIGHT, "--fps", 10, *options)


@pytest.fixture
def evaluate(stillwatch, frames, truth):
    return lambda *options: stillwatch("evaluate", frames, "--tracks", truth, "--model", BRIGHT, *options)


@pytest.mark.parametrize("scale", [1, 2])
def test_rows_count_from_one_in_the_sources_pixels(stillwatch, tmp_path, scale):
    frames = write_images(tmp_path / "frames", square_images(size=(96 * scale, 64 * scale)))
    config, tracks = tmp_path / "settings.toml", tmp_path / "new" / "tracks.txt"
    config.write_text(f"[detection]\nmax_pixels = {96 * 64}")
    stillwatch("replay", frames, "--model", BRIGHT, "--fps", 10, "--config", config, "--tracks", tracks)
    rows = [list(map(int, line.split(","))) for line in tracks.read_text().splitlines()]
    assert len(rows) >= 15
    assert rows == [
        [frame, 1, 3 * scale * (frame - 16) + 1, 16 * scale + 1, 16 * scale, 16 * scale, 1, -1, -1, -1]
        for frame in range(41 - len(rows), 41)
    ]


def test_replay_replaces_a_file_only_when_told_to(replay, truth):
    before = truth.read_text()
    assert "add --overwrite" in replay("--tracks", truth).err
    assert truth.read_text() == before
    assert replay("--tracks", truth, "--overwrite").status == 0
    assert truth.read_text().endswith("40,1,73,17,16,16,1,-1,-1,-1\n")


def test_tracks_need_a_place_of_their_own(replay, frames, tmp_path):
    assert "one of the inputs" in replay("--tracks", frames / "in000001.png", "--overwrite").err
    assert "a place of its own" in replay("--tracks", tmp_path / "a.mp4", "--video", tmp_path / "a.mp4").err
    assert "cannot write" in replay("--tracks", tmp_path).err


def test_what_replay_writes_scores_perfectly_as_labels(replay, evaluate, truth):
    replay("--tracks", truth, "--overwrite")
    assert evaluate().out.splitlines()[-1].split()[1:8] == ["1.000"] * 4 + ["0"] * 3


def test_models_are_scored_side_by_side_on_a_video(stillwatch, truth, tmp_path):
    video = write_video(tmp_path / "square.mp4", square_images())
    result = stillwatch("evaluate", video, "--tracks", truth, "--model", BRIGHT, "--sweep", "level=150,255", "--json")
    seeing, blind = json.loads(result.out)["models"]
    assert (seeing["boxes"], seeing["precision"], seeing["switches"]) == (25, 1, 0)
    assert 0.6 <= seeing["mota"] < 1  # A track takes some frames to confirm.
    assert (blind["mota"], blind["fn"], blind["precision"]) == (0, 25, None)


def test_fps_wins_over_seqinfo(evaluate):
    assert [json.loads(evaluate("--json", *options).out)["fps"] for options in ([], ["--fps", 5])] == [10, 5]


def test_labels_after_the_end_are_refused(evaluate, truth):
    truth.write_text(truth.read_text() + "\n41,4,1,1,5,5")
    result = evaluate()
    assert (result.status, result.out) == (2, "")
    assert "line 26: frame 41 is after the recording's last, which is 40" in result.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--labels", "a.csv"], "--labels is for scoring events, and --tracks"),
        (["--tolerance", "1"], "--tolerance is for scoring events, and --tracks"),
        (["--report", "a.html"], "--report is for scoring masks, and --tracks"),
        (["--model", "pcp"], "gives masks but no tracks"),
        (["second.mp4"], "--tracks describes one recording"),
    ],
)
def test_options_for_other_scores_are_refused(evaluate, options, message):
    result = evaluate(*options)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_a_missing_library_is_named_with_its_extra(evaluate, monkeypatch):
    monkeypatch.setitem(sys.modules, "motmetrics", None)
    assert "pip install -e '.[evaluation]'" in evaluate().err
