import numpy as np
import pytest

from agent.errors import UserError
from tests.agent.recordings import cut, read_all

CUBE = np.random.default_rng(0).integers(0, 250, (6, 8, 5))


def write_cube(folder, interleave="bsq", sample="<u2", code=12, extra=""):
    y, x, b = map(range, CUBE.shape)
    values = {
        "bsq": [CUBE[row, column, band] for band in b for row in y for column in x],
        "bil": [CUBE[row, column, band] for row in y for band in b for column in x],
        "bip": [CUBE[row, column, band] for row in y for column in x for band in b],
    }[interleave]
    (folder / "a.img").write_bytes(b"pad" + np.array(values, sample).tobytes())
    (folder / "a.hdr").write_text(
        f"ENVI\r\nsamples = 8\r\nLines   = 6\r\nbands=5\r\ndescription = {{\r\nbands = 9}}\r\nheader offset = 3\r\n"
        f"data type = {code}\r\ninterleave = {interleave.upper()}\r\nbyte order = {int(sample[0] == '>')}\r\n{extra}"
    )


@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
@pytest.mark.parametrize(
    ("sample", "code", "kept"),
    [("u1", 1, "uint8"), (">u2", 12, "uint16"), ("<i2", 2, "float32"), (">f8", 5, "float32")],
)
def test_a_cube_is_read_in_every_layout(tmp_path, interleave, sample, code, kept):
    write_cube(tmp_path, interleave, sample, code)
    (frame,) = read_all(tmp_path)
    assert frame.image.dtype == kept
    assert np.array_equal(frame.image, CUBE)


@pytest.mark.parametrize(
    ("extra", "cause"), [("bands = 224", "224 bands"), ("data type = 6", "not an ENVI"), ("", "its header describes")]
)
def test_a_cube_that_cannot_be_used_says_why(tmp_path, extra, cause):
    write_cube(tmp_path, extra=extra)
    cut(tmp_path / "a.img")
    with pytest.raises(UserError, match=cause):
        read_all(tmp_path / "a.hdr")
