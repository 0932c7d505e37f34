"""Detects a truncated export from its header and end lines."""

from robomem.app.transfer.export_format import End, Header
from robomem.app.transfer.format_1_truncation import Format1CutDetector
from robomem.records.base import Record

#: The first format whose exports close with an `End`.
_FIRST_WITH_AN_END = 2


class ExportFraming:
    """Collects the headers and ends of a file, which may be several exports joined together."""

    def __init__(self) -> None:
        self.headers: list[Header] = []
        self.ends: list[End] = []
        self._format_1 = Format1CutDetector()

    def add(self, line: Header | End) -> None:
        if isinstance(line, Header):
            self.headers.append(line)
        else:
            self.ends.append(line)

    def add_record(self, record: Record) -> None:
        if self.headers and self.headers[-1].format < _FIRST_WITH_AN_END:
            self._format_1.add(record, self.headers[-1].id)

    def fault(self, records: int) -> str | None:
        """Return why a file with that many records is incomplete, or None if it is whole."""
        expected_ends = sum(header.format >= _FIRST_WITH_AN_END for header in self.headers)
        if not self.headers or len(self.ends) > expected_ends:
            return 'lacks its first line, of the type "memory"'
        if len(self.ends) < expected_ends:
            return f'is cut short: it stops after {records} records, with no line of the type "end"'
        exported = sum(end.records for end in self.ends)
        if records < exported:
            return f"holds only {records} of the {exported} records that were exported"
        return self._format_1.fault()

    def warnings(self) -> list[str]:
        lost = "; ".join(loss for end in self.ends for loss in end.lost)
        found = [f"came from a damaged memory. Lost: {lost}"] if lost else []
        if any(header.format < _FIRST_WITH_AN_END for header in self.headers):
            found.append("has format 1, in which not every cut can be seen")
        return found
