"""Commands that ingest, import, export and synchronise data."""

import argparse
import dataclasses
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from robomem.cli.common import (
    Commands,
    add_command,
    memory_folder,
    open_memory,
    print_json,
    printable,
    report,
    settings_from,
)
from robomem.cli.ingest_report import print_inputs
from robomem.records.errors import BadInput, MemoryBusy, StoreFailure

if TYPE_CHECKING:
    from robomem.app.memory import Memory
    from robomem.records.reports import IngestSummary
    from robomem.sources.options import SourceOptions

log = logging.getLogger(__name__)

_COUNTED = {
    "people": "person",
    "objects": "object",
    "places": "place",
    "utterances": "utterance",
    "sightings": "sighting",
    "absences": "absence",
    "notes": "note",
    "episodes": "episode",
}


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "ingest", _ingest, "remember videos, sound, photos, ROS bags or observation logs"
    )
    parser.add_argument("paths", nargs="+", metavar="PATH")
    parser.add_argument("--start", metavar="TIME", help="when each recording began")
    parser.add_argument(
        "--no-wait", action="store_true", help="leave facts and captions to `robomem learn`"
    )
    bags = parser.add_argument_group("when a bag's topics or audio format cannot be worked out")
    bags.add_argument("--image-topic", action="append", default=[], metavar="TOPIC")
    bags.add_argument("--depth-topic", metavar="TOPIC")
    bags.add_argument("--audio-topic", metavar="TOPIC")
    bags.add_argument("--audio-rate", type=int, metavar="HZ")
    bags.add_argument("--audio-channels", type=int, metavar="N")
    bags.add_argument("--audio-encoding", metavar="NAME", help="s16le, f32le, mp3 and the like")
    frames = parser.add_argument_group("when a bag's tf frames cannot be worked out")
    frames.add_argument("--map-frame", metavar="FRAME", help="the fixed frame, for positions")
    frames.add_argument("--odom-frame", metavar="FRAME")
    frames.add_argument("--base-frame", metavar="FRAME")
    frames.add_argument("--optical-frame", metavar="FRAME", help="the camera's, with z forward")
    frames.add_argument("--localiser-topic", metavar="TOPIC", help='for covariance; "" reads none')
    parser.add_argument(
        "--camera-roll", type=float, metavar="DEGREES", help="turn the pictures this far clockwise"
    )
    parser.add_argument("--channel", type=int, metavar="N", help="hear only this one, from 0")

    parser = add_command(commands, "learn", _learn, "run the background jobs that are waiting")
    parser.add_argument(
        "--again", action="store_true", help="learn facts afresh, keeping pins and retractions"
    )
    parser = add_command(
        commands, "sync", _sync, "exchange changes with Neo4j and the other robots"
    )
    parser.add_argument("--all", action="store_true", help="send everything, as to a new database")
    parser = add_command(commands, "restore", _restore, "rebuild a lost robot's memory from Neo4j")
    parser.add_argument(
        "robot", nargs="?", metavar="ROBOT", help="by default, the `robot` setting or the host name"
    )
    parser = add_command(commands, "export", _export, "print every record as JSON Lines")
    parser.add_argument("--no-files", action="store_true", help="leave out images and voice clips")
    parser = add_command(commands, "import", _import, "add the records of an export")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument(
        "--partial", action="store_true", help="take the whole records of a cut or damaged file"
    )


def _ingest(arguments: argparse.Namespace) -> int:
    """Ingest each path in turn. A bad file does not stop the ones after it."""
    from robomem.app.time_arguments import instant
    from robomem.sources.opening import recordings_among

    status = 0
    with open_memory(arguments, create=True) as memory:
        options = _source_options(memory, arguments)
        start = instant(arguments.start, memory.settings.zone)
        for path in recordings_among(arguments.paths):
            try:
                summary = memory.ingest(
                    path, start, wait=not arguments.no_wait, options=options, progress=True
                )
            except MemoryBusy:
                raise
            except BadInput as error:
                log.error("%s", printable(error))
                status = 2
                continue
            for warning in summary.warnings:
                log.warning("%s: %s", printable(summary.path), printable(warning))
            report(arguments, summary, describe_ingest(summary))
            if not arguments.json:
                print_inputs(summary)
    return status


def _source_options(memory: "Memory", arguments: argparse.Namespace) -> "SourceOptions":
    from robomem.sources.options import AudioFormat, CameraOptions

    frames = {role: getattr(arguments, f"{role}_frame") for role in ("map", "odom", "base")}
    named = {role: frame for role, frame in frames.items() if frame}
    return dataclasses.replace(
        memory.source_options,
        frames=dataclasses.replace(memory.source_options.frames, **named),
        camera=CameraOptions(arguments.optical_frame, arguments.camera_roll),
        image_topics=tuple(arguments.image_topic),
        depth_topic=arguments.depth_topic,
        audio_topic=arguments.audio_topic,
        localiser_topic=arguments.localiser_topic,
        audio=AudioFormat(
            arguments.audio_rate,
            arguments.audio_channels,
            arguments.audio_encoding,
            arguments.channel,
        ),
    )


def describe_ingest(summary: "IngestSummary") -> str:
    name = printable(Path(summary.path).name)
    if summary.already_ingested:
        return f"{name}: already remembered"
    if summary.moved_from and summary.start:
        return f"{name}: moved to {summary.start.isoformat(timespec='seconds')}"
    added = [
        f"{count} {singular if count == 1 else plural}"
        for plural, singular in _COUNTED.items()
        if (count := getattr(summary, plural))
    ]
    return f"{name}: {', '.join(added) or 'nothing to remember'} (in {summary.elapsed_s:.1f} s)"


def _learn(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        count = memory.learn(again=arguments.again, progress=True)
    report(arguments, {"jobs": count}, f"Ran {count} jobs.")


def _sync(arguments: argparse.Namespace) -> None:
    """Sync with Neo4j.

    If the settings name a robot, a missing memory is created, so that a new robot can join a fleet
    at once.
    """
    settings = settings_from(arguments)
    with open_memory(arguments, create=bool(settings.neo4j_uri and settings.robot)) as memory:
        summary = memory.sync(everything=arguments.all)
    taken = f", and took {summary.received} from other robots" if summary.received else ""
    report(arguments, summary, f"Sent {summary.synced} changes to Neo4j{taken}.")


def _restore(arguments: argparse.Namespace) -> None:
    with open_memory(arguments, create=True) as memory:
        robot = arguments.robot or memory.settings.robot
        summary = memory.restore(robot, progress=True)
    if arguments.json:
        print_json(summary)
    else:
        taken = f", and took {summary.received} from other robots" if summary.received else ""
        print(f"Restored {summary.records} records of {printable(summary.robot)}{taken}.")
        print(summary.notice)


def _export(arguments: argparse.Namespace) -> None:
    """Print the export without opening a `Memory`, so that a damaged one can still be exported."""
    from robomem.app.transfer.export_and_backup import export

    zone = settings_from(arguments).time_zone
    try:
        for line in export(memory_folder(arguments), files=not arguments.no_files, time_zone=zone):
            print_json(line)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StoreFailure(f"the export is cut short: {error.strerror}") from error


def _import(arguments: argparse.Namespace) -> None:
    with open_memory(arguments, create=True) as memory:
        summary = memory.import_(arguments.file, partial=arguments.partial, progress=True)
    message = f"Read {summary.records} records, of which {summary.changed} were new or changed."
    report(arguments, summary, message)
