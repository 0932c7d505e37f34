"""Commands that decide who is told passwords, codes, and matters of health or money."""

import argparse

from robomem.cli.common import Commands, add_command, open_memory, report, report_entities


def register(commands: Commands) -> None:
    parser = add_command(commands, "trust", _trust, "share the household's secrets with a person")
    parser.add_argument("person", metavar="NAME_OR_ID")
    parser = add_command(commands, "distrust", _distrust, "treat a person as a visitor")
    parser.add_argument("person", metavar="NAME_OR_ID")
    add_command(commands, "household", _household, "list who is told the household's secrets")


def _trust(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        report_entities(arguments, "Trusted", [memory.trust(arguments.person)])


def _distrust(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        report_entities(arguments, "Now a visitor", [memory.distrust(arguments.person)])


def _household(arguments: argparse.Namespace) -> None:
    with open_memory(arguments) as memory:
        members = memory.household()
    for member in members:
        report(arguments, member, f"{member.name or 'unnamed'} ({member.id}): {member.reason}")
    if not (members or arguments.json):
        print("Everyone is a visitor. `robomem trust NAME` adds a person to the household.")
