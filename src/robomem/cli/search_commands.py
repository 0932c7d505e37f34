"""`robomem wait-for` and `robomem report-search`."""

import argparse
import math

from robomem.cli.common import Commands, add_command, open_memory, print_json, report
from robomem.records.errors import BadInput

#: The exit status of a wait whose time ran out. 1 and 2 are errors.
_NOT_SEEN = 3


def register(commands: Commands) -> None:
    summary = f"wait until a thing or a person is seen; the status is {_NOT_SEEN} if it is not"
    parser = add_command(commands, "wait-for", _wait_for, summary)
    parser.add_argument("what", nargs="+", metavar="WHAT", help="a name, a label or a description")
    parser.add_argument("--timeout-s", type=float, metavar="SECONDS", help="give up after this")
    parser.add_argument("--since", metavar="TIME", help="count sightings from then, not from now")
    parser.add_argument("--asker", metavar="NAME", help="who asks; without it, all is told")

    summary = "say that the robot looked for a thing from a pose"
    parser = add_command(commands, "report-search", _report_search, summary)
    parser.add_argument("what", nargs="+", metavar="WHAT", help="as given to where-to-look")
    parser.add_argument(
        "--pose",
        type=float,
        nargs=3,
        required=True,
        metavar=("X", "Y", "YAW"),
        help="where the robot stood, in metres, and its heading in degrees",
    )
    parser.add_argument("--found", action="store_true", help="it was there")
    parser.add_argument(
        "--position", type=float, nargs=3, metavar=("X", "Y", "Z"), help="where it was found"
    )
    parser.add_argument("--frame", default="map", help="the tf frame of both (map)")
    parser.add_argument("--at", metavar="TIME", help="when the robot looked, if not now")


def _wait_for(arguments: argparse.Namespace) -> int:
    from robomem.cli.recall_output import print_answer

    with open_memory(arguments) as memory:
        answer = memory.wait_for(
            " ".join(arguments.what),
            arguments.timeout_s,
            since=arguments.since,
            asker=arguments.asker,
        )
        if arguments.json:
            print_json(answer)
        else:
            print_answer(answer, memory.settings.zone)
    return 0 if answer.status == "answered" else _NOT_SEEN


def _report_search(arguments: argparse.Namespace) -> None:
    from robomem.recall.navigation.robot import floor_pose
    from robomem.records.geometry import Position

    x, y, yaw_deg = arguments.pose
    if not math.isfinite(yaw_deg):
        raise BadInput("the heading must be a finite number of degrees")
    with open_memory(arguments) as memory:
        space = arguments.frame, memory.settings.map_id
        record = memory.report_search(
            " ".join(arguments.what),
            floor_pose(*space, x, y, math.radians(yaw_deg)),
            arguments.found,
            position=Position(*space, *arguments.position) if arguments.position else None,
            at=arguments.at,
        )
    report(arguments, record, f"Recorded: {'found' if record.found else 'not found'} from there.")
