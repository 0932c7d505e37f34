"""The result of one check. Its field names are the public JSON output."""

from typing import Literal

import msgspec

State = Literal["ok", "skipped", "warning", "broken"]


class DoctorFinding(msgspec.Struct, frozen=True):
    subject: str
    state: State
    text: str
    #: The advice on how to fix it.
    mend: str | None = None
