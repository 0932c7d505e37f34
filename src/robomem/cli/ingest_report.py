"""Prints what an ingest used of a recording, and what it left out."""

from typing import TYPE_CHECKING

from robomem.cli.common import printable

if TYPE_CHECKING:
    from robomem.records.reports import IngestSummary


def print_inputs(summary: "IngestSummary") -> None:
    if summary.already_ingested or summary.moved_from:
        return
    for used, heading in ((True, "used"), (False, "not used")):
        # Inputs with the same note share a line, since a bag can have hundreds of topics.
        names: dict[tuple[str, str], list[str]] = {}
        for each in summary.inputs:
            if each.used == used:
                names.setdefault((each.kind, each.note), []).append(each.name)
        for (kind, note), alike in names.items():
            print(printable(f"  {heading:9}{kind:8}{', '.join(alike)}: {note}"))
    if count := summary.sightings:
        placed = summary.sightings_with_position
        print(f"  {placed} of {count} sightings got a position ({placed / count:.0%})")
