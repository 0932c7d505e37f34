"""Two bits for each dimension of a vector: on which side of the centre it lies, and how far."""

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
#: In steps: how far a normal value lies from what its two bits say, at root mean square.
_ROUNDING_ERROR = 0.34


def matrix(vectors: Sequence[bytes]) -> np.ndarray:
    """Stored float16 vectors as rows of float32."""
    return np.frombuffer(b"".join(vectors), "<f2").reshape(len(vectors), -1).astype(np.float32)


def _rotated(rests: np.ndarray) -> np.ndarray:
    """Spreads each dimension over all the others, so that a few loud ones cannot drown the rest.

    It flips some signs, and takes the Hartley transform. Codes are stored: never change it.
    """
    spectrum = np.fft.fft(rests * _flips(rests.shape[-1]), norm="ortho")
    return (spectrum.real - spectrum.imag).astype(np.float32)


@cache
def _flips(dimensions: int) -> np.ndarray:
    noise = np.frombuffer(hashlib.shake_128(b"robomem").digest(dimensions), np.uint8)
    return np.where(noise & 1, np.float32(1), np.float32(-1))


def _pieces(dimensions: int, plane: str = "bits") -> dict[str, slice]:
    """Bits are kept in pieces of the sizes for which faiss has quick code."""
    pieces, start, size = {}, 0, -(-dimensions // 64) * 8
    while start < size:
        width = next(width for width in (64, 32, 16, 8) if width <= size - start)
        pieces[f"{plane}{start}"], start = slice(start, start + width), start + width
    return pieces


def code_fields(dimensions: int) -> list[tuple]:
    """`scale` and `offset` make a cosine of the bits. Equal vectors have one `digest`."""
    pieces = _pieces(dimensions) | _pieces(dimensions, "finer")
    planes = [(name, "u1", (piece.stop - piece.start,)) for name, piece in pieces.items()]
    return [("scale", "<f4"), ("offset", "<f4"), ("digest", "<u8"), *planes]


def _packed(values: np.ndarray) -> np.ndarray:
    """Whether each is positive, in whole 64-bit words."""
    bits = np.zeros((*values.shape[:-1], -(-values.shape[-1] // 64) * 64), bool)
    bits[..., : values.shape[-1]] = values > 0
    return np.packbits(bits, axis=-1)


def encode(vectors: Sequence[bytes], centre: np.ndarray, entries: np.ndarray) -> None:
    """Fill in the entries' `code_fields`."""
    rests = matrix(vectors) - centre
    entries["offset"] = np.einsum("ij,j->i", rests, centre)
    rests = _rotated(rests)
    squares = np.einsum("ij,ij->i", rests, rests)
    # Each value becomes one step up or down, and then half a step up or down.
    steps = np.sqrt(squares / rests.shape[1])[:, None]
    signs = np.copysign(np.float32(1), rests)
    finer = np.copysign(np.float32(0.5), rests - steps * signs)
    for plane, bits in (("bits", _packed(signs)), ("finer", _packed(finer))):
        for name, piece in _pieces(len(centre), plane).items():
            entries[name] = bits[:, piece]
    entries["scale"] = squares / np.maximum(np.einsum("ij,ij->i", rests, signs + finer), 1e-9)
    entries["digest"] = [zlib.crc32(data) << 32 | zlib.adler32(data) for data in vectors]


class CodedQuery:
    """Splits a query into its part along the centre, which is known exactly, and the rest.

    That also serves a text that is put to pictures, and lies far from their centre.
    """

    def __init__(self, query: np.ndarray, centre: np.ndarray):
        self._along = float(query @ centre) / max(float(centre @ centre), 1e-9)
        rest = _rotated(query - self._along * centre)
        self._length, self._pieces = float(np.linalg.norm(rest)), _pieces(len(query))
        # The rest as a sum of halving steps up or down, so that counting bits multiplies by it.
        self._steps = np.abs(rest).max() * 0.5 ** np.arange(1, _QUERY_BITS + 1, dtype=np.float32)
        signs = []
        for step in self._steps:
            signs.append(np.where(rest > 0, np.float32(1), np.float32(-1)))
            rest = rest - step * signs[-1]
        self._planes, self._dimensions = _packed(np.array(signs)), len(query)

    def distances(self, columns: Columns, index: np.ndarray | slice) -> np.ndarray:
        """How many first bits of these rows differ from the query's."""
        pieces = [(self._planes[:1, p], picked(columns[n], index)) for n, p in self._pieces.items()]
        # Every later pass over them is the quicker for a narrow type.
        found = np.empty(len(pieces[0][1]), np.uint16)
        for start in range(0, len(found), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            found[chunk] = reduce(iadd, (_differing(own, bits[chunk]) for own, bits in pieces))[0]
        return found

    def estimates(self, columns: Columns, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cosine but for a constant, as its code tells it, and the standard error."""

        def product(plane: str) -> np.ndarray:
            counts = (
                _differing(self._planes[:, piece], columns[name].take(rows, axis=0))
                for name, piece in _pieces(self._dimensions, plane).items()
            )
            agreeing = self._dimensions - 2 * reduce(iadd, counts).astype(np.float32)
            return np.einsum("i,ij->j", self._steps, agreeing)

        sums = product("bits") + product("finer") / 2
        scales = columns["scale"].take(rows)
        cosines = scales * sums + self._along * columns["offset"].take(rows)
        return cosines, scales * (_ROUNDING_ERROR * self._length)


def _differing(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """Shape (these, those): in how many bits two rows of bytes differ."""
    import faiss

    these, counts = np.ascontiguousarray(these), np.empty((len(these), len(those)), np.int32)
    first, second, out = map(faiss.swig_ptr, (these, those, counts))
    faiss.hammings(first, second, len(these), len(those), those.shape[1], out)  # type: ignore[attr-defined]
    return counts
