import io
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from algorithms.graphical import ModelError, pairwise_model, uai
from algorithms.graphical.synthetic import random_complete_model
from tests.algorithms.graphical.brute_force import all_energies, models, quick

TEXT = b"MARKOV\n2\n2 3\n3\n1 0\n2 1 0\n0\n\n2\n0.5 1\n\n6\n1 2\n3 4\n5 0\n\n1\n2\n"
PROBABILITIES = [[1, 3, 5], [4, 8, 0]]


def read(text):
    return uai.read_uai(io.BytesIO(text))


def written(model):
    uai.write_uai(model, stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    "text",
    [TEXT, TEXT.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + TEXT, TEXT.lower(), TEXT.replace(b"\n", b"\t").strip()],
)
def test_the_last_variable_of_a_scope_changes_fastest_however_the_file_was_saved(text):
    assert np.exp(-all_energies(read(text))) == pytest.approx(np.array(PROBABILITIES))


@quick
@given(models())
def test_a_written_model_reads_back(model):
    assume(all(np.abs(part[np.isfinite(part)]).max(initial=0) < 600 for part in (model.unary, model.pairwise)))
    assert all_energies(read(written(model))) == pytest.approx(all_energies(model))


def test_factors_on_the_same_variables_add_up_in_either_order():
    text = b"MARKOV 2 2 3 4 2 0 1 2 1 0 1 1 1 1 6 1 2 3 4 5 6 6 1 2 3 4 5 6 3 1 2 1 3 1 1 3"
    assert np.exp(-all_energies(read(text))) == pytest.approx(np.array([[1, 12, 45], [8, 40, 108]]))


def test_words_that_span_two_chunks_stay_whole():
    model = random_complete_model(4, 150)
    assert len(text := written(model)) > 2 * 2**20
    assert np.allclose(read(text).pairwise, model.pairwise)


def test_an_energy_that_the_format_would_lose_is_not_written():
    with pytest.raises(ModelError, match="within ±700"):
        written(pairwise_model([[0, 800]]))


def test_every_truncation_is_refused():
    for length in range(len(TEXT.strip())):
        with pytest.raises(ModelError):
            read(TEXT[:length])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT.replace(b"MARKOV", b"hello"), "begins with MARKOV or BAYES, not 'hello'"),
        (TEXT.replace(b"2 1 0", b"3 1 0 1"), "factor 1 has 3 variables"),
        (TEXT.replace(b"2 1 0", b"2 1 1"), "names variable 1 twice"),
        (TEXT.replace(b"2 1 0", b"2 1 2"), "a variable of factor 1 must be a whole number from 0 to 1"),
        (TEXT.replace(b"\n6\n", b"\n5\n"), "factor 1 says that it has 5 entries, but its variables' labels make 6"),
        (TEXT.replace(b"0.5", b"0,5"), "factor 0 holds '0,5'"),
        (TEXT.replace(b"0.5", b"-1"), "holds '-1'"),
        (TEXT.replace(b"0.5", b"nan"), "holds 'nan'"),
        (TEXT.replace(b"0.5", b"1e-400"), "holds '1e-400'"),
        (TEXT + b"1", "more follows"),
        (b"MARKOV 99999999999", "number of variables"),
        (b"MARKOV 2 40000 40000 1 2 0 1", "1,600,000,000 entries"),
        (b"MARKOV 2 7000 7000 1 2 0 1 49000000 1 1", "cut off"),
        (b"MARKOV 1 49000000 1 1 0 49000000 1 1", "cut off"),
        (b"MARKOV 1 49000000 0", "in no factor have 49,000,000 labels"),
        (b"MARKOV" + b" " * 2**22, "blanks"),
        (b"1" * 2**22, "very long word"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_its_cause_in_little_memory(text, cause):
    tracemalloc.start()
    try:
        with pytest.raises(ModelError, match=cause):
            read(text)
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()


@quick
@given(
    st.integers(0, len(TEXT)), st.integers(0, 4), st.binary(max_size=4) | st.sampled_from([b" 0 ", b"9", b"e9", b"_"])
)
def test_a_damaged_file_gives_a_model_or_a_refusal(start, length, damage):
    with suppress(ModelError):
        assert not np.isnan(all_energies(read(TEXT[:start] + damage + TEXT[start + length :]))).any()
