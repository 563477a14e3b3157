import pytest

from agent.offline.evaluation.mot_files import read_track_labels
from agent.offline.evaluation.tracks import TrackScorer

HERE, THERE, NOWHERE = (1, 1, 10, 10), (51, 1, 10, 10), (201, 1, 10, 10)


@pytest.fixture
def score(tmp_path):
    def call(truth, *frames):
        (tmp_path / "gt.txt").write_text(truth)
        scorer = TrackScorer(read_track_labels(tmp_path / "gt.txt"))
        for boxes in frames:
            scorer.add_frame(boxes)
        return scorer.figures()

    return call


def test_a_case_that_is_worked_out_on_paper(score):
    """Two people stand for four frames: 8 boxes. One is track 7 twice, then 8 twice. The other is 9, and missed once.

    Track 5 is false twice, once after the labels' end. So 9 boxes are found, 7 are right, and the best pairing of
    identities covers 2 + 3 of them.
    """
    truth = "".join(f"{frame},1,1,1,10,10\n{frame},2,51,1,10,10\n" for frame in (1, 2, 3, 4))
    frames = [{7: HERE, 9: THERE}, {7: HERE, 5: NOWHERE}, {8: HERE, 9: THERE}, {8: HERE, 9: THERE}, {5: NOWHERE}]
    ratios = {"mota": 1 - (1 + 2 + 1) / 8, "idf1": 2 * 5 / (8 + 9), "precision": 7 / 9, "recall": 7 / 8}
    assert score(truth, *frames) == pytest.approx(ratios | {"switches": 1, "fp": 2, "fn": 1, "boxes": 8})


@pytest.mark.parametrize(("height", "recall"), [(20, 1), (21, 0), (0, 0)])
def test_boxes_match_from_half_their_union(score, height, recall):
    assert score("1,1,1,1,10,10", {1: (1, 1, 10, height)})["recall"] == recall


def test_finding_nothing_has_no_precision(score):
    figures = score("2,1,1,1,10,10", {}, {})
    assert (figures["mota"], figures["idf1"], figures["precision"], figures["fn"]) == (0, 0, None, 1)


@pytest.mark.parametrize(
    ("flags", "boxes", "false"),
    [("1,7,1", 2, 0), ("-1,-1,-1,-1", 2, 0), ("0", 1, 1), ("0,3,1", 1, 1), ("0,7,1", 1, 0), ("0,7,4,0", 1, 1)],
    ids=["considered", "no flag", "not considered", "car", "static person", "place in the world"],
)
def test_the_consider_flag_and_the_class_say_what_counts(score, flags, boxes, false):
    figures = score(f"1,1,1,1,10,10,1\n1,2,51,1,10,10,{flags}", {1: HERE, 2: THERE})
    assert (figures["boxes"], figures["fp"], figures["fn"]) == (boxes, false, 0)


def test_a_distractor_does_not_take_the_box_of_a_person_in_front_of_it(score):
    assert score("1,2,2,1,10,10,0,7,1\n1,1,1,1,10,10,1,1,1", {1: HERE})["mota"] == 1


def test_a_distractor_excuses_no_box_elsewhere(score):
    assert score("1,2,51,1,10,10,0,7,1\n2,1,1,1,10,10,1,1,1", {1: NOWHERE}, {})["fp"] == 1
