"""`robomem doctor`: checks the store, the models, the servers and ROS."""

import argparse
import importlib.util
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from robomem.cli.common import Commands, add_command, print_json, printable, settings_from
from robomem.records.errors import BadInput

if TYPE_CHECKING:
    from robomem.app.doctor.finding import DoctorFinding

PARTS = ("store", "models", "neo4j", "endpoint", "ros")
_MAX_LISTEN_S = 600


def register(commands: Commands) -> None:
    parser = add_command(commands, "doctor", _doctor, "check the set-up, and say how to mend it")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--namespace", default="/", help="that of the ROS nodes")
    parser.add_argument(
        "--listen", type=float, default=5, metavar="SECONDS", help="how long to wait for them (5)"
    )


def _doctor(arguments: argparse.Namespace) -> int:
    import msgspec

    parts = [part.lower() for part in arguments.parts] or PARTS
    if unknown := set(parts) - set(PARTS):
        raise BadInput(f"there is no part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    if not 0 < arguments.listen <= _MAX_LISTEN_S:
        raise BadInput(f"--listen takes up to {_MAX_LISTEN_S} seconds, not {arguments.listen}")
    is_broken = False
    for part in dict.fromkeys(parts):
        for finding in _findings(part, arguments):
            is_broken |= finding.state == "broken"
            if arguments.json:
                print_json({"part": part, **msgspec.structs.asdict(finding)})
                continue
            print(f"{finding.state:8}{part:9}{finding.subject:15} {printable(finding.text)}")
            if finding.mend:
                print(f"{'':33}-> {printable(finding.mend)}")
    return int(is_broken)


def _findings(part: str, arguments: argparse.Namespace) -> Iterable["DoctorFinding"]:
    from robomem.app.doctor import model_checks, server_checks, store_checks
    from robomem.app.settings import default_memory_folder

    settings = settings_from(arguments)
    folder = (arguments.memory or default_memory_folder()).expanduser()
    match part:
        case "store":
            is_named = bool(arguments.memory or os.environ.get("ROBOMEM_MEMORY"))
            return store_checks.check_store(folder, is_named=is_named)
        case "models":
            health = store_checks.health_if_any(folder)
            return model_checks.check_models(settings, health.meta if health else {})
        case "neo4j":
            return server_checks.check_neo4j(settings, store_checks.health_if_any(folder))
        case "endpoint":
            return server_checks.check_endpoint(settings)
    return _ros_findings(arguments)


def _ros_findings(arguments: argparse.Namespace) -> Iterable["DoctorFinding"]:
    from robomem.app.doctor.finding import DoctorFinding
    from robomem.cli.remote_memory import SOURCE_ROS

    if importlib.util.find_spec("rclpy") is None:
        return [DoctorFinding("rclpy", "skipped", "this Python has no ROS", SOURCE_ROS)]
    try:
        from robomem.ros.doctor import check_topics
    except ImportError as error:
        return [DoctorFinding("rclpy", "broken", str(error).strip().splitlines()[0], SOURCE_ROS)]
    return check_topics(arguments.namespace, arguments.listen)
