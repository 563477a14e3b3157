"""The text format of the UAI inference competitions. A factor's value v is the energy -ln v."""

import codecs
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import compress, takewhile
from typing import BinaryIO

import numpy as np

from algorithms.errors import ModelError
from algorithms.graphical.model import Energies, Indices, PairwiseModel, packed_model

MAX_VARIABLES = 500_000
MAX_FACTORS = 2_000_000
MAX_ENTRIES = 50_000_000
"""Of all tables together, and of all labels: 400 MB each."""
MAX_UNUSED_LABELS = 2_000_000
"""Of variables in no factor. They take memory but no room in the file."""

_ABSENT = -1
"""Fills a scope up to two variables. It indexes an extra variable with one label."""
_CHUNK_BYTES = 2**20
_PIECE_WORDS = 2**15
"""Few enough for the arrays that place them to stay in the cache."""
_LONGEST_WORD = 400
"""A double written out in full has over 300 digits."""
_SPARSEST = 64
"""Bytes a number, on average. Blanks compress a thousandfold, so a small file could otherwise take hours."""
_LARGEST_EXPONENT = 700
"""exp of an energy beyond this is no longer a normal double."""


def read_uai(stream: BinaryIO) -> PairwiseModel:
    """Read a MARKOV or BAYES network whose factors have at most two variables. Memory grows with what was read."""
    words = _Words(stream)
    if (kind := words.take(1, "the first word")[0]).upper() not in (b"MARKOV", b"BAYES"):
        raise ModelError(f"a UAI file begins with MARKOV or BAYES, not {_shown(kind)}")
    variables = words.count("the number of variables", 1, MAX_VARIABLES)
    counts = [words.count(f"the label count of variable {each}", 1, MAX_ENTRIES) for each in range(variables)]
    sizes, factors = np.array([*counts, 1], np.int64), words.count("the number of factors", 0, MAX_FACTORS)
    named = (variable for factor in range(factors) for variable in _scope(words, factor, variables))
    scopes = np.fromiter(named, np.int64).reshape(-1, 2)
    lengths = sizes[scopes].prod(axis=1)
    if (entries := max(sum(counts), sum(lengths.tolist()))) > MAX_ENTRIES:
        raise ModelError(f"its tables would have {entries:,} entries, and the limit is {MAX_ENTRIES:,}")
    if (unused := np.delete(sizes, np.append(scopes, _ABSENT)).sum()) > MAX_UNUSED_LABELS:
        raise ModelError(f"its variables in no factor have {unused:,} labels, and the limit is {MAX_UNUSED_LABELS:,}")

    starts = np.append(0, np.cumsum(lengths + 1))  # In words. Each table begins with its length.
    pieces = list(_tables(words, starts))
    if not words.is_finished():
        raise ModelError(f"more follows the last of its {factors} tables; check the number of factors")
    return _summed(sizes, scopes, starts, pieces)


def write_uai(model: PairwiseModel, stream: BinaryIO) -> None:
    """Write a MARKOV network that reads back with the same energies, to within rounding."""
    factors = [([variable], model.node(variable)) for variable in range(len(model.sizes))]
    factors += [(list(scope), model.table(edge)) for edge, scope in enumerate(model.edges)]
    factors[0] = ([0], model.node(0) + model.constant)
    for _, energies in factors:
        if (np.abs(energies[np.isfinite(energies)]) > _LARGEST_EXPONENT).any():
            raise ModelError(f"UAI stores exp(-energy), so finite energies must be within ±{_LARGEST_EXPONENT}")

    def write(*lines: Iterable[object]) -> None:
        stream.write("".join(" ".join(map(str, line)) + "\n" for line in lines).encode())

    write(["MARKOV"], [len(model.sizes)], model.sizes, [len(factors)], *([len(scope), *scope] for scope, _ in factors))
    for _, energies in factors:
        write([], [energies.size], *np.atleast_2d(np.exp(-energies)).tolist())


def _scope(words: _Words, factor: int, variables: int) -> tuple[int, int]:
    order = words.count(f"the number of variables in factor {factor}", 0, MAX_ENTRIES)
    if order > 2:
        raise ModelError(f"factor {factor} has {order} variables, but only pairwise models, with at most 2, are solved")
    what = f"a variable of factor {factor}"
    first = words.count(what, 0, variables - 1) if order else _ABSENT
    second = words.count(what, 0, variables - 1) if order == 2 else _ABSENT
    if order and first == second:
        raise ModelError(f"factor {factor} names variable {first} twice")
    return first, second


def _tables(words: _Words, starts: Indices) -> Iterator[tuple[int, Energies]]:
    """The checked numbers of all tables in pieces, each with its position among them."""

    def table_at(position: int) -> str:
        return f"the table of factor {starts.searchsorted(position, 'right') - 1}"

    done = 0
    while done < starts[-1]:
        piece = words.take(min(int(starts[-1]) - done, _PIECE_WORDS), table_at(done))
        values = _leading_values(piece)
        begun = np.arange(*starts.searchsorted([done, done + len(values)]))
        stated, lengths = values[starts[begun] - done], starts[begun + 1] - starts[begun] - 1
        if len(wrong := np.flatnonzero(stated != lengths)):
            raise ModelError(
                f"the table of factor {begun[wrong[0]]} says that it has {stated[wrong[0]]:.12g} entries, "
                f"but its variables' labels make {lengths[wrong[0]]}"
            )
        if len(values) < len(piece):
            raise ModelError(
                f"{table_at(done + len(values))} holds {_shown(piece[len(values)])}; "
                "a value is 0 or a number from 1e-323 to 1e308, such as 0.25"
            )
        yield done, values
        done += len(values)


def _summed(sizes: Indices, scopes: Indices, starts: Indices, pieces: list[tuple[int, Energies]]) -> PairwiseModel:
    """Add each factor to its variable, its edge or the constant. It empties `pieces` as the model fills."""
    first, second = scopes.T
    is_pair, variables = second != _ABSENT, len(sizes) - 1
    keys, edge = np.unique(np.sort(scopes[is_pair]) @ [variables, 1], return_inverse=True)
    edges = np.stack(np.divmod(keys, variables), axis=1)
    # One vector holds the unary energies, then the constant as the extra variable's, then the edges' tables.
    places = np.append(0, np.cumsum(np.append(sizes, sizes[edges].prod(axis=1))))
    target = places[first % len(sizes)]
    target[is_pair] = places[len(sizes) + edge]
    row_step = np.where(first < second, sizes[second], 1)
    column_step = np.where(first < second, 1, sizes[first])
    energies = np.zeros(places[-1])
    while pieces:
        done, values = pieces.pop()
        positions = np.arange(done, done + len(values))
        factor = starts.searchsorted(positions, "right") - 1
        entry = positions - starts[factor] - 1
        is_entry = entry >= 0
        factor = factor[is_entry]
        row, column = np.divmod(entry[is_entry], sizes[second[factor]])
        destinations = target[factor] + row * row_step[factor] + column * column_step[factor]
        with np.errstate(divide="ignore"):
            np.subtract.at(energies, destinations, np.log(values[is_entry]))
    unary, (constant,), pairwise = np.split(energies, places[variables : variables + 2])
    return packed_model(sizes[:-1], unary, edges, pairwise, constant)


def _leading_values(words: list[bytes]) -> Energies:
    """Up to the first word that is no value."""
    with suppress(ValueError):
        values = np.fromiter(map(float, words), np.float64, len(words))
        least = values.min()
        if (
            least >= 0
            and values.max() < np.inf
            and (least > 0 or all(map(_is_value, set(compress(words, values == 0)))))
        ):
            return values
    return np.fromiter(map(float, takewhile(_is_value, words)), np.float64)


def _is_value(word: bytes) -> bool:
    """A number that is too small for a double would turn a finite energy into an infinite one."""
    with suppress(ValueError):
        return 0 < float(word) < math.inf or float(word) == float(word.lower().partition(b"e")[0]) == 0
    return False


def _shown(word: bytes) -> str:
    return repr(word[:20])[1:]


class _Words:
    """A stream's blank-separated words, a chunk at a time."""

    def __init__(self, stream: BinaryIO) -> None:
        self._chunks = _split(stream)
        self._words: list[bytes] = []
        self._position = 0

    def is_finished(self) -> bool:
        if self._position == len(self._words):
            self._words, self._position = next(self._chunks, []), 0
        return not self._words

    def take(self, most: int, what: str) -> list[bytes]:
        """At least one word."""
        if self.is_finished():
            raise ModelError(f"it ends before {what} is complete; it was probably cut off")
        piece = self._words[self._position : self._position + most]
        self._position += len(piece)
        return piece

    def count(self, what: str, low: int, high: int) -> int:
        word = self.take(1, what)[0]
        if not (word.isdigit() and len(word) <= _LONGEST_WORD and low <= int(word) <= high):
            raise ModelError(f"{what} must be a whole number from {low} to {high:,}, not {_shown(word)}")
        return int(word)


def _split(stream: BinaryIO) -> Iterator[list[bytes]]:
    """Lists of whole words, none of them empty."""
    unfinished, spare_bytes = b"", _CHUNK_BYTES
    chunk = stream.read(_CHUNK_BYTES).removeprefix(codecs.BOM_UTF8)
    while chunk:
        words = (unfinished + chunk).split()
        unfinished = b"" if chunk[-1:].isspace() else words.pop()
        spare_bytes += _SPARSEST * len(words) - len(chunk)
        if len(unfinished) > _LONGEST_WORD or spare_bytes < 0:
            raise ModelError("it is not UAI text: it has a very long word, or over a megabyte of blanks")
        if words:
            yield words
        chunk = stream.read(_CHUNK_BYTES)
    if unfinished:
        yield [unfinished]
