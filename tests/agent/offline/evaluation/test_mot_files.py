import pytest

from agent.errors import UserError
from agent.offline.evaluation.mot_files import read_frame_rate, read_track_labels

CLEAN = "1,9,499.25,-7.5,31,75,1,-1,-1,-1\n2,9,1300.5,158,31,75,0,-1,-1,-1\n"
HEADER = "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n"
ROW = "1,1,5,5,10,10\n"


@pytest.fixture
def read(tmp_path):
    def call(text):
        (tmp_path / "gt.txt").write_bytes(text.encode())
        return [label[:4] for label in read_track_labels(tmp_path / "gt.txt")]

    return call


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", " ", "   ", ", ")),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " ").replace(".", ","),
        CLEAN.replace("1300.5", '"1,300.5"'),
        CLEAN.replace("1,9,499.25", "1.000e+00,9.000,4.9925e+02"),
        "\ufeff" + CLEAN.replace("\n", ",,\r\n\r\n,,,\r\n"),
        "2009 yard, camera 1\n\n" + HEADER + CLEAN,
        ("# " + HEADER + CLEAN).replace(",", " "),
        HEADER + CLEAN.replace("\n", "\n" + HEADER) + "# checked\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, text):
    assert read(text) == [(1, 9, (499.25, -7.5, 31, 75), True), (2, 9, (1300.5, 158, 31, 75), False)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no box to score"),
        ("1,1,5,5,10,10,0", "must not be 0 in every row"),
        (ROW + "\n2,1,5,5", "line 3 has 4 values"),
        ("1,1,5,5,5,5,10,5,10,5,1", "line 1 has 11 values"),
        ("l,1,5,5,10,10\n" + ROW, "line 1: the frame 'l' is not a number"),
        (ROW + "#N/A,1,5,5,10,10", "line 2: the frame '#N/A' is not a number"),
        (ROW + "2,1,nan,5,10,10", "line 2: the left 'nan' is not a number"),
        (ROW + "2,1,5,,10,10", "line 2: the top is missing"),
        (ROW + "lost here", "line 2 has 1 value;"),
        ("0,1,5,5,10,10", "line 1: the frame is 0; count whole frames from 1"),
        ("1,1.5,5,5,10,10", "line 1: the id 1.5"),
        ("1,1,5,5,-10,10", "line 1: the width or height is negative"),
        (ROW + ROW, "line 2: frame 1 already has the id 1"),
        ("1,200;1;5;5;10;10", "could be 1200 or 1.2000"),
        ("1.200;1;5,5;5;10;10", "could be 1200 or 1.2000"),
        ("id,frame,x,y,w,h\n" + ROW, "line 1: column 1 is 'id', and must be the frame"),
        ("frame,id,x1,y1,x2,y2\n" + ROW, "column 5 is 'x2', and must be the width"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_the_rate_is_that_of_the_seqinfo_in_or_beside_the_recording(tmp_path):
    assert read_frame_rate(tmp_path / "img1") is None
    (tmp_path / "seqinfo.ini").write_bytes("\ufeff[Sequence]\r\nname=100%\r\nframeRate=7\r\n".encode())
    assert [read_frame_rate(tmp_path / name) for name in ("img1", "video.avi", ".")] == [7, 7, 7]


@pytest.mark.parametrize("text", ["frameRate=7", "[Sequence]\nframeRate=fast", "[Sequence]\nframeRate=0"])
def test_a_rate_that_cannot_be_read_is_not_guessed(tmp_path, text):
    (tmp_path / "seqinfo.ini").write_text(text)
    with pytest.raises(UserError, match=r"seqinfo\.ini.*give --fps"):
        read_frame_rate(tmp_path / "img1")
