"""A stand-in for `Memory` in `robomem ask --ros`, which sends questions to the reasoner node."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from robomem.app.settings import Settings
from robomem.app.time_arguments import When, instant, question_start
from robomem.recall.validation import checked_choices, checked_text
from robomem.records.answers import Answer
from robomem.records.errors import BadInput, DeadlineExceeded

SOURCE_ROS = "source your workspace's install/setup.bash, and use its .robomem-venv/bin/robomem"


class RemoteMemory:
    def __init__(self, settings: Settings, namespace: str) -> None:
        try:
            from robomem.ros.client import Client
        except ImportError as error:
            raise BadInput(f"--ros cannot import {error.name}: {SOURCE_ROS}") from error
        with ExitStack() as on_failure:
            self._client = on_failure.enter_context(Client(namespace))
            zone = settings.time_zone or self._client.time_zone()
            self.settings = replace(settings, time_zone=zone)
            on_failure.pop_all()

    def __enter__(self) -> RemoteMemory:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def ask(
        self,
        text: str,
        *,
        at: When = None,
        since: When = None,
        asker: str | None = None,
        choices: Sequence[str] | None = None,
    ) -> Answer:
        from robomem_msgs.msg import Error

        from robomem.ros.client import Refused
        from robomem.ros.conversions.answers import read_detailed_answer

        try:
            result = self._client.answer(
                checked_text(text, "question"),
                choices=checked_choices(choices),
                asker=asker and checked_text(asker, "asker"),
                since=question_start(since, at, self.settings.zone),
                as_of=instant(at, self.settings.zone),
                deadline_s=self.settings.deadline_s,
            )
        except Refused as error:
            kinds = {Error.BAD_REQUEST: BadInput, Error.DEADLINE_EXCEEDED: DeadlineExceeded}
            if error.code in kinds:
                raise kinds[error.code](str(error)) from error
            raise
        return read_detailed_answer(result)
