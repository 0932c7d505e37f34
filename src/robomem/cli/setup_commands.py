"""Commands for getting started: the demo, and the weights."""

import argparse
import sys
from pathlib import Path

from robomem.cli.common import (
    Commands,
    add_command,
    print_json,
    print_table,
    settings_from,
)
from robomem.cli.data_commands import describe_ingest
from robomem.records.errors import RobomemError

_STAGED = (
    "This recording is staged: public-domain and CC0 photos, synthetic voices, invented names.\n"
    "What sees it, hears it and answers is the real pipeline. The first run downloads the models."
)


def register(commands: Commands) -> None:
    add_command(commands, "demo", _demo, "remember a staged recording and answer questions on it")
    parser = add_command(commands, "models", _models, "list the models and their licences")
    parser.add_argument(
        "--fetch",
        nargs="*",
        metavar="ROLE",
        help="download the set's weights now, for these roles or for all",
    )
    parser.add_argument(
        "--pack",
        type=Path,
        metavar="DIR",
        help="fetch the set, and copy it to a folder that an offline robot takes as ROBOMEM_MODELS",
    )


def _demo(arguments: argparse.Namespace) -> None:
    import shlex

    from msgspec.structs import replace

    from robomem.app.memory import Memory
    from robomem.cli.recall_output import print_answer
    from robomem.demo import setup
    from robomem.demo.recording import QUESTIONS

    def say(text: str) -> None:
        print(text, file=sys.stderr if arguments.json else sys.stdout, flush=True)

    settings = setup.demo_settings(settings_from(arguments))
    folder: Path = arguments.memory or setup.memory_folder(settings)
    say(_STAGED)
    recording = setup.stage_recording(settings)
    with Memory.open(folder, settings) as memory:
        say("\n" + describe_ingest(memory.ingest(recording, progress=True)))
        wrong = []
        for question in QUESTIONS:
            answer = memory.ask(question.text, deadline_s=setup.DEADLINE_S)
            if arguments.json:
                print_json(replace(answer, id=question.text))
            else:
                print(f"\n> {question.text}")
                print_answer(answer, memory.settings.zone)
            if not setup.is_right(answer, question):
                wrong.append(question.text)
    option = f"--memory {shlex.quote(str(folder))}"
    say(f'\nGo on with:\n  robomem entities {option}\n  robomem ask "Where is the cat?" {option}')
    if wrong:
        raise RobomemError(f"the demo did not get the staged answer to: {' '.join(wrong)}")


def _models(arguments: argparse.Namespace) -> None:
    from robomem.app.model_setup import fetch_models, pack_models
    from robomem.app.models import library_for

    settings = settings_from(arguments)
    if arguments.pack is not None:
        print(pack_models(settings, arguments.pack, arguments.fetch or ()), file=sys.stderr)
    elif arguments.fetch is not None:
        fetch_models(settings, arguments.fetch)
    models = library_for(settings).describe()
    if arguments.json:
        for model in models:
            print_json(model)
        return
    print_table(
        ("ROLE", "NAME", "SET", "HERE", "LICENCE"),
        (
            (
                m.role,
                m.name,
                "both" if len(m.sets) > 1 else "".join(m.sets),
                "yes" if m.present else "no",
                m.licence,
            )
            for m in models
        ),
    )
