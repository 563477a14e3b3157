"""The text format of the UAI inference competitions. A factor's value v is the energy -ln v."""

import codecs
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import compress
from typing import BinaryIO

import numpy as np

from algorithms.arrays import Array
from algorithms.errors import ModelError
from algorithms.graphical.model import PairwiseModel, pairwise_model

MAX_VARIABLES = 500_000
MAX_FACTORS = 2_000_000
MAX_ENTRIES = 50_000_000
"""Of all tables together, and of all labels: 400 MB each."""

_CHUNK_BYTES = 2**20
_LONGEST_WORD = 400
"""A double written out in full has over 300 digits."""
_SPARSEST = 64
"""Bytes a number, on average. Blanks compress a thousandfold, so a small file could otherwise take hours."""
_LARGEST_EXPONENT = 700
"""exp of an energy beyond this is no longer a normal double."""


def read_uai(stream: BinaryIO) -> PairwiseModel:
    """Read a MARKOV or BAYES network whose factors have at most two variables. Memory grows with what was read."""
    words = _Words(stream)
    if (kind := words.word("the first word")).upper() not in (b"MARKOV", b"BAYES"):
        raise ModelError(f"a UAI file begins with MARKOV or BAYES, not {_shown(kind)}")
    variables = words.count("the number of variables", 1, MAX_VARIABLES)
    sizes = [words.count(f"the label count of variable {each}", 1, MAX_ENTRIES) for each in range(variables)]
    scopes = [
        _scope(words, factor, variables) for factor in range(words.count("the number of factors", 0, MAX_FACTORS))
    ]
    shapes = [[sizes[variable] for variable in scope] for scope in scopes]
    if (entries := max(sum(sizes), sum(map(math.prod, shapes)))) > MAX_ENTRIES:
        raise ModelError(f"its tables would have {entries:,} entries, and the limit is {MAX_ENTRIES:,}")

    factors = [_energies(words, factor, shape) for factor, shape in enumerate(shapes)]
    if not words.is_finished():
        raise ModelError(f"more follows the last of its {len(scopes)} tables; check the number of factors")

    constant, unaries, tables = 0.0, [np.zeros(size) for size in sizes], []
    for scope, energies in zip(scopes, factors, strict=True):
        if len(scope) == 2:
            tables.append(((scope[0], scope[1]), energies))
        elif scope:
            unaries[scope[0]] += energies
        else:
            constant += float(energies)
    return pairwise_model(unaries, tables, constant)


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


def _scope(words: "_Words", factor: int, variables: int) -> list[int]:
    order = words.count(f"the number of variables in factor {factor}", 0, MAX_ENTRIES)
    if order > 2:
        raise ModelError(f"factor {factor} has {order} variables, but only pairwise models, with at most 2, are solved")
    scope = [words.count(f"a variable of factor {factor}", 0, variables - 1) for _ in range(order)]
    if len(set(scope)) < order:
        raise ModelError(f"factor {factor} names variable {scope[0]} twice")
    return scope


def _energies(words: "_Words", factor: int, shape: list[int]) -> Array:
    table, size = f"the table of factor {factor}", math.prod(shape)
    if (stated := words.count(f"the size of {table}", 0, MAX_ENTRIES)) != size:
        raise ModelError(f"{table} says that it has {stated} entries, but its variables' labels make {size}")
    values = np.concatenate([_values(piece, table) for piece in words.pieces(size, table)])
    with np.errstate(divide="ignore"):
        energies: Array = 0 - np.log(values).reshape(shape)  # Plain negation would turn a 1 into -0.
    return energies


def _values(words: list[bytes], table: str) -> Array:
    with suppress(ValueError):
        values = np.fromiter(map(float, words), np.float64, len(words))
        least = values.min()
        if (
            least >= 0
            and values.max() < np.inf
            and (least > 0 or all(map(_is_value, set(compress(words, values == 0)))))
        ):
            return values
    wrong = next(word for word in words if not _is_value(word))
    raise ModelError(f"{table} holds {_shown(wrong)}; a value is 0 or a number from 1e-323 to 1e308, such as 0.25")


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

    def pieces(self, count: int, what: str) -> Iterator[list[bytes]]:
        """The next `count` words."""
        while count:
            if self.is_finished():
                raise ModelError(f"it ends before {what} is complete; it was probably cut off")
            piece = self._words[self._position : self._position + count]
            self._position, count = self._position + len(piece), count - len(piece)
            yield piece

    def word(self, what: str) -> bytes:
        return next(self.pieces(1, what))[0]

    def count(self, what: str, low: int, high: int) -> int:
        word = self.word(what)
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
