import pytest

from agent.errors import UserError
from agent.offline.evaluation.intervals import MAX_BYTES, read_intervals


@pytest.fixture
def read(tmp_path):
    def call(text):
        (tmp_path / "labels.csv").write_bytes(text.encode())
        return read_intervals(tmp_path / "labels.csv")

    return call


@pytest.mark.parametrize(
    "text",
    [
        "start,end\n6,20.5\n83.5,90\n",
        "\ufeffFront door\r\n\r\nWho;End time (s);START\r\ncat;20,5;6\r\n;;\r\nman;90;83,5",
        "From (m:ss),To (m:ss)\r0:06,0:20.5\r0:01:23.5,1:30",
        '#,start,end,note\n#1,6,20.5,"a, b\nc"\n# later\n#2,83.5,90\n',
        "6.000000\t20.500000\tcat\n83.500000\t90.000000\tman\n",
        "83,5;90\n6;20,5\n6;20,5\n",
        "6, 20.5\n83.5, 90\n",
        "startTime endTime\n6s   20.5s\n83.5 90\n",
    ],
)
def test_files_as_people_save_them_give_the_same_intervals(read, text):
    assert read(text) == [(6, 20.5), (83.5, 90)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,end\n1,2\n\n9,3\n", "line 4: the end 3 is before"),
        ("start,end\n1\n", "line 2: the end is missing"),
        ("start,end\n-1,2\n", "line 2: the start '-1' is not a time"),
        ("start,end\n#VALUE!,2\n", "line 2: the start '#value!'"),
        ("start;end\n1;1,234\n", "line 2.*1234 or 1.234"),
        ("start,end\n1,5,7,5\n", "line 2 has more cells"),
        ("start,end\n1:75,200\n", "line 2.*over 59"),
        ('start,end,note\n1,2,"open\n3,4,x\n', "line 2.*quotation"),
        ("start (m),end (m)\n1,2\n", "no header"),
        ("start,duration\n1,2\n", "no header"),
        ("1,6,20\n", "no header"),
        ("", "no header"),
        pytest.param("1" * (MAX_BYTES + 1), "over the limit", id="huge"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_a_row_of_units_and_plain_marks_of_thousands_are_read(tmp_path):
    (path := tmp_path / "a.csv").write_text("start;end\n(s);(s)\n1.300,5;1 400\n")
    assert [(each.start, each.end) for each in read_intervals(path)] == [(1300.5, 1400)]


def test_beside_decimal_commas_a_point_may_mark_thousands(tmp_path):
    (path := tmp_path / "a.csv").write_text("start;end\n1,5;4\n1.400;1.500\n")
    with pytest.raises(UserError, match=r"line 3.*could be 1400 or 1\.4000"):
        read_intervals(path)
