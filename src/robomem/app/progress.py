"""Draws progress bars on standard error."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqdm import tqdm


def progress_bar(shown: bool, label: str, total: float, unit: str) -> "tqdm":
    from tqdm import tqdm

    return tqdm(
        desc=label,
        total=total,
        unit=unit,
        disable=not shown,
        leave=False,
        delay=1,
        mininterval=0.5 if sys.stderr.isatty() else 10,
        bar_format="{l_bar}{bar}| {n:.0f}/{total:.0f} {unit} [{elapsed}<{remaining}]",
    )
