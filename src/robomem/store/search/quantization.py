"""Quantises vectors to two bits per dimension, for fast approximate cosine similarity.

A vector's residual from the mean vector (the centre) is rotated. The first bit is then each value's
sign, and the second says whether its magnitude is large or small.
"""

import hashlib
import zlib
from collections.abc import Sequence
from functools import cache, reduce
from operator import iadd

import numpy as np

from robomem.store.search.columns import Columns
from robomem.store.search.selection import picked

_CHUNK = 2**16
_QUERY_BITS = 5
#: The RMS quantisation error of a normally distributed value, in units of the quantisation step.
_ROUNDING_ERROR = 0.34


def matrix(vectors: Sequence[bytes]) -> np.ndarray:
    """Return stored float16 vectors as the rows of a float32 matrix."""
    return np.frombuffer(b"".join(vectors), "<f2").reshape(len(vectors), -1).astype(np.float32)


def _rotated(residuals: np.ndarray) -> np.ndarray:
    """Apply a fixed pseudo-random rotation, so that a few large dimensions cannot dominate.

    The rotation is sign flips followed by a Hartley transform. Stored codes depend on it, so it
    must never change.
    """
    spectrum = np.fft.fft(residuals * _sign_flips(residuals.shape[-1]), norm="ortho")
    return (spectrum.real - spectrum.imag).astype(np.float32)


@cache
def _sign_flips(dimensions: int) -> np.ndarray:
    noise = np.frombuffer(hashlib.shake_128(b"robomem").digest(dimensions), np.uint8)
    return np.where(noise & 1, np.float32(1), np.float32(-1))


def _pieces(dimensions: int, plane: str = "bits") -> dict[str, slice]:
    """Split a code into named byte ranges, of the sizes for which faiss has fast kernels."""
    pieces, start, size = {}, 0, -(-dimensions // 64) * 8
    while start < size:
        width = next(width for width in (64, 32, 16, 8) if width <= size - start)
        pieces[f"{plane}{start}"], start = slice(start, start + width), start + width
    return pieces


def code_fields(dimensions: int) -> list[tuple]:
    """Return the NumPy fields that hold one vector's code.

    `scale` and `offset` convert the bits to a cosine estimate. Equal vectors have the same
    `digest`.
    """
    pieces = _pieces(dimensions) | _pieces(dimensions, "finer")
    planes = [(name, "u1", (piece.stop - piece.start,)) for name, piece in pieces.items()]
    return [("scale", "<f4"), ("offset", "<f4"), ("digest", "<u8"), *planes]


def _packed(values: np.ndarray) -> np.ndarray:
    """Return the values' signs as packed bits, padded to whole 64-bit words."""
    bits = np.zeros((*values.shape[:-1], -(-values.shape[-1] // 64) * 64), bool)
    bits[..., : values.shape[-1]] = values > 0
    return np.packbits(bits, axis=-1)


def encode(vectors: Sequence[bytes], centre: np.ndarray, entries: np.ndarray) -> None:
    """Fill in the entries' `code_fields`."""
    residuals = matrix(vectors) - centre
    entries["offset"] = np.einsum("ij,j->i", residuals, centre)
    residuals = _rotated(residuals)
    squares = np.einsum("ij,ij->i", residuals, residuals)
    # Each value is approximated as -1.5, -0.5, 0.5 or 1.5 steps.
    steps = np.sqrt(squares / residuals.shape[1])[:, None]
    signs = np.copysign(np.float32(1), residuals)
    finer = np.copysign(np.float32(0.5), residuals - steps * signs)
    for plane, bits in (("bits", _packed(signs)), ("finer", _packed(finer))):
        for name, piece in _pieces(len(centre), plane).items():
            entries[name] = bits[:, piece]
    entries["scale"] = squares / np.maximum(np.einsum("ij,ij->i", residuals, signs + finer), 1e-9)
    entries["digest"] = [zlib.crc32(data) << 32 | zlib.adler32(data) for data in vectors]


class CodedQuery:
    """A query vector, prepared for comparison with quantised codes.

    The component along the centre is handled exactly, and only the residual is quantised. This
    keeps estimates accurate when a text query searches images, as it lies far from their centre.
    """

    def __init__(self, query: np.ndarray, centre: np.ndarray):
        self._along = float(query @ centre) / max(float(centre @ centre), 1e-9)
        residual = _rotated(query - self._along * centre)
        self._length, self._pieces = float(np.linalg.norm(residual)), _pieces(len(query))
        # Write the residual as a sum of signed, halving steps, so that dot products reduce to
        # counting bits.
        self._steps = np.abs(residual).max() * 0.5 ** np.arange(
            1, _QUERY_BITS + 1, dtype=np.float32
        )
        signs = []
        for step in self._steps:
            signs.append(np.where(residual > 0, np.float32(1), np.float32(-1)))
            residual = residual - step * signs[-1]
        self._planes, self._dimensions = _packed(np.array(signs)), len(query)

    def distances(self, columns: Columns, index: np.ndarray | slice) -> np.ndarray:
        """Return the Hamming distance between the query's sign bits and those of each row."""
        pieces = [(self._planes[:1, p], picked(columns[n], index)) for n, p in self._pieces.items()]
        # A narrow integer type speeds up every later pass over the distances.
        found = np.empty(len(pieces[0][1]), np.uint16)
        for start in range(0, len(found), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            found[chunk] = reduce(iadd, (_hamming(own, bits[chunk]) for own, bits in pieces))[0]
        return found

    def estimates(self, columns: Columns, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's estimated cosine (up to a shared constant) and its standard error."""

        def product(plane: str) -> np.ndarray:
            counts = (
                _hamming(self._planes[:, piece], columns[name].take(rows, axis=0))
                for name, piece in _pieces(self._dimensions, plane).items()
            )
            agreeing = self._dimensions - 2 * reduce(iadd, counts).astype(np.float32)
            return np.einsum("i,ij->j", self._steps, agreeing)

        sums = product("bits") + product("finer") / 2
        scales = columns["scale"].take(rows)
        cosines = scales * sums + self._along * columns["offset"].take(rows)
        return cosines, scales * (_ROUNDING_ERROR * self._length)


def _hamming(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """Return the pairwise Hamming distances, with shape (len(these), len(those))."""
    import faiss

    these, counts = np.ascontiguousarray(these), np.empty((len(these), len(those)), np.int32)
    first, second, out = map(faiss.swig_ptr, (these, those, counts))
    faiss.hammings(first, second, len(these), len(those), those.shape[1], out)  # type: ignore[attr-defined]
    return counts
