"""Returns freed memory to the system."""

import ctypes
import sys


def trim_heap() -> None:
    """glibc keeps what a model's loading or a large batch has freed, until it is told this."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
