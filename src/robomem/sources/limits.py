"""Size limits on input. `docs/recordings.md` states the same figures."""

MIB = 2**20
GIB = 2**30

MAX_RECORDING_BYTES = 256 * GIB
MAX_RECORDING_S = 48 * 3600
MAX_PIXELS = 80_000_000
#: Larger frames are scaled down to this longest side, since no model gains from more pixels.
MAX_SIDE_PX = 1280

MAX_LOG_BYTES = 256 * MIB
MAX_LINE_CHARACTERS = 4_000_000
MAX_TEXT_CHARACTERS = 20_000
MAX_NAME_CHARACTERS = 200
