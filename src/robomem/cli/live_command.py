"""`robomem live`: remembers what a webcam and a microphone, or a stream, show, and answers."""

import argparse
import dataclasses
import logging
import os
import select
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from robomem.cli.common import Commands, add_command, open_memory, print_json, printable, report
from robomem.records.errors import BadInput, RobomemError

if TYPE_CHECKING:
    from robomem.app.live.session import LiveSession
    from robomem.app.memory import Memory
    from robomem.sources.capture_addresses import CaptureAddress

log = logging.getLogger(__name__)

_POLL_S = 0.25
_NONE = "none"


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "live", _live, "remember from a webcam and microphone or a stream, without ROS"
    )
    parser.add_argument("url", nargs="?", metavar="URL", help="a stream, in place of the devices")
    parser.add_argument("--camera", metavar="DEVICE", help="a number, a device's name, or none")
    parser.add_argument("--microphone", metavar="DEVICE", help="the same")
    parser.add_argument(
        "--camera-roll", type=float, metavar="DEGREES", help="turn the pictures this far clockwise"
    )
    parser.add_argument("--audio-channels", type=int, metavar="N", help="those of an array")
    parser.add_argument("--channel", type=int, metavar="N", help="hear only this one, from 0")
    parser.add_argument(
        "--asker", metavar="NAME", help='who "I" is; by default, whoever was last recognised'
    )


def _live(arguments: argparse.Namespace) -> None:
    from robomem.app.live.session import LiveSession
    from robomem.sources.options import AudioFormat, CameraOptions

    addresses = _addresses(arguments)
    with open_memory(arguments, create=True) as memory:
        options = dataclasses.replace(
            memory.source_options,
            audio=AudioFormat(channel=arguments.channel),
            camera=CameraOptions(roll_deg=arguments.camera_roll),
        )
        log.info("loading the models")
        console = _Console(memory, arguments)
        with LiveSession.running(memory, addresses, options) as session:
            inputs = (f"{' and '.join(each.kinds)} from {each.name}" for each in session.captures)
            log.info("recording %s", printable(", and ".join(inputs)))
            log.info("type a question, or `quit`")
            with suppress(KeyboardInterrupt):
                console.run(session)
        console.print_events()
        for warning in session.warnings():
            log.warning("%s", printable(warning))


def _addresses(arguments: argparse.Namespace) -> list["CaptureAddress"]:
    from robomem.sources.capture_addresses import camera_address, microphone_address, stream_address

    if arguments.url and arguments.camera:
        raise BadInput("give a stream's address or --camera, not both")
    addresses = []
    if arguments.url:
        stream = stream_address(arguments.url)
        # A microphone that is given takes the place of the stream's sound.
        addresses.append(dataclasses.replace(stream, with_sound=not arguments.microphone))
    elif arguments.camera != _NONE:
        addresses.append(camera_address(arguments.camera))
    if arguments.microphone != _NONE and (arguments.microphone or not arguments.url):
        addresses.append(microphone_address(arguments.microphone, arguments.audio_channels))
    return addresses


class _Console:
    """Prints events as they happen, and answers each line of standard input."""

    def __init__(self, memory: "Memory", arguments: argparse.Namespace) -> None:
        self._memory, self._arguments = memory, arguments
        self._events = memory.events()
        self._last_recognised: str | None = None
        self._typed = b""
        self._is_listening = sys.stdin is not None

    def run(self, session: "LiveSession") -> None:
        """Return at `quit`, or once both the recording and standard input have ended."""
        while self._is_listening or not session.has_ended:
            session.check()
            lines = self._lines()
            self.print_events()
            for line in lines:
                if line.lower() in ("quit", "exit"):
                    return
                self._answer(line)

    def print_events(self) -> None:
        for event in self._events.poll():
            if event.kind in ("person_recognised", "stranger"):
                # An empty asker is a visitor, whereas None would be told every secret.
                self._last_recognised = (event.entity and event.entity.name) or ""
            report(self._arguments, event, f"* {event.text}")
        sys.stdout.flush()

    def _lines(self) -> list[str]:
        """Wait a moment for input, and return the lines that it completes."""
        if not self._is_listening:
            time.sleep(_POLL_S)
        elif select.select([sys.stdin], [], [], _POLL_S)[0]:
            data = os.read(sys.stdin.fileno(), 2**16)
            self._is_listening = bool(data)
            # At a terminal, the end of input is Ctrl-D.
            self._typed += data or (b"\nquit\n" if sys.stdin.isatty() else b"\n")
        *whole, self._typed = self._typed.split(b"\n")
        return [text for line in whole if (text := line.decode(errors="replace").strip())]

    def _answer(self, question: str) -> None:
        from robomem.cli.recall_output import print_answer

        try:
            answer = self._memory.ask(
                question, asker=self._arguments.asker or self._last_recognised
            )
        except RobomemError as error:  # One bad question must not end the recording.
            log.error("%s", printable(error))
            return
        if self._arguments.json:
            print_json(answer)
        else:
            print_answer(answer, self._memory.settings.zone)
        sys.stdout.flush()
