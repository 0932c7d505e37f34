"""Commands about the robot's map, and the places on it."""

import argparse
from pathlib import Path

from robomem.cli.common import (
    Commands,
    add_at,
    add_command,
    add_command_group,
    add_window,
    open_memory,
    print_json,
    report_entities,
    window_from,
)


def register(commands: Commands) -> None:
    actions = add_command_group(commands, "place", "name places, and make them private")
    parser = add_command(actions, "add", _add_place, "name a polygon or circle of the map")
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--polygon", type=_corners, metavar='"X,Y X,Y X,Y ..."')
    parser.add_argument("--centre", "--center", nargs=2, type=float, metavar=("X", "Y"))
    parser.add_argument("--radius", type=float, metavar="METRES")
    parser.add_argument("--frame", default="map", help="that of the coordinates (map)")
    parser.add_argument("--private", action="store_true", default=None, help="record nothing there")
    parser = add_command(actions, "private", _set_private, "record nothing in a known place")
    parser.add_argument("name", metavar="NAME_OR_ID")
    parser.add_argument("--off", action="store_true", help="record there again")
    parser = add_command(actions, "load", _load_places, "add the places in a YAML file")
    parser.add_argument("file", type=Path, metavar="FILE")

    parser = add_command(commands, "rooms", _list_rooms, "list the rooms, and how much was seen")
    add_at(parser)
    add_window(parser)

    actions = add_command_group(commands, "map", "load the robot's map, or follow a change of it")
    parser = add_command(actions, "load", _load_map, "store a Nav2 map, and find its rooms")
    parser.add_argument("file", type=Path, metavar="FILE", help="the map's YAML file")
    parser.add_argument("--frame", default="map", help="the tf frame of the map (map)")
    parser = add_command(actions, "align", _align, "carry positions over to a rebuilt map")
    parser.add_argument("--from", dest="old", metavar="MAP_ID", help="default: the map_id setting")
    parser.add_argument("--to", dest="new", metavar="MAP_ID", help="default: the map_id setting")
    parser.add_argument(
        "--rebuilt", metavar="TIME", help="when the new map came into use, if it kept the old id"
    )
    parser.add_argument(
        "--transform",
        nargs=3,
        type=float,
        metavar=("X", "Y", "YAW_DEG"),
        help="the old map's origin in the new one; default: estimated from objects seen in both",
    )
    parser.add_argument("--frame", default="map", help="that of both maps (map)")
    parser.add_argument("--dry-run", action="store_true", help="report, and change nothing")


def _corners(text: str) -> list[list[float]]:
    try:
        numbers = [float(number) for number in text.replace(",", " ").replace(";", " ").split()]
    except ValueError:
        raise argparse.ArgumentTypeError(f'{text!r} is not like "0,0 4,0 4,3"') from None
    return [numbers[first : first + 2] for first in range(0, len(numbers), 2)]


def _add_place(arguments: argparse.Namespace) -> None:
    with open_memory(arguments, create=True) as memory:
        place = memory.add_place(
            arguments.name,
            polygon=arguments.polygon,
            centre=arguments.centre,
            radius_m=arguments.radius,
            frame=arguments.frame,
            private=arguments.private,
        )
    report_entities(arguments, "Place", [place])


def _set_private(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        place = memory.set_private(arguments.name, not arguments.off)
    report_entities(arguments, "Recorded again" if arguments.off else "Private", [place])


def _load_places(arguments: argparse.Namespace) -> None:
    with open_memory(arguments, create=True) as memory:
        report_entities(arguments, "Place", memory.load_places(arguments.file))


def _load_map(arguments: argparse.Namespace) -> None:
    with open_memory(arguments, create=True) as memory:
        done = memory.load_map(arguments.file, frame=arguments.frame)
    if arguments.json:
        print_json(done)
        return
    print(
        f"Stored the map {done.map_id!r}, {done.width_m:g} x {done.height_m:g} m."
        f" Rooms: {len(done.rooms)}. Doorways: {done.doorways}."
    )


def _list_rooms(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        rooms = memory.rooms(at=arguments.at, **window_from(arguments))
        zone = memory.settings.zone
    if arguments.json:
        print_json(rooms)
        return
    titles = {room.place.id: room.title for room in rooms}
    for room in rooms:
        seen = "private" if room.private else f"{room.seen_share * 100:.0f} % seen"
        if room.last_seen:
            seen += f", last at {room.last_seen.astimezone(zone):%Y-%m-%d %H:%M}"
        doors = ", ".join(titles.get(other.id, other.id) for other in room.connects_to)
        print(
            f"{room.place.id}  {room.title}: {room.area_m2:.0f} m2 around"
            f" ({room.centre.x:.1f}, {room.centre.y:.1f}); {seen}; leads to {doors or 'no room'}"
        )
    if not rooms:
        print("There are no rooms. Load a map with `robomem map load`.")


def _align(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        done = memory.align_map(
            arguments.old,
            arguments.new,
            rebuilt=arguments.rebuilt,
            transform=arguments.transform,
            frame=arguments.frame,
            dry_run=arguments.dry_run,
        )
    if arguments.json:
        print_json(done)
        return
    print(
        f"The old map's origin is at ({done.x:.2f}, {done.y:.2f}), turned {done.yaw_deg:.1f} deg."
    )
    if done.matches:
        print(f"{done.matches} objects seen in both maps fit that to {done.error_m:.2f} m.")
    if arguments.dry_run:
        print(f"{done.records} records would be carried over.")
    else:
        print(f"Carried {done.records} records over, and merged {done.merged} doubled objects.")
