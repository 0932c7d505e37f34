"""As a program: records until the disk is filled, makes room, goes on, and reports as JSON.

The folder is a small file system of its own. With "limit", a cap on file sizes stands in for one.
"""

import json
import resource
import shutil
import sys
from pathlib import Path

from robomem import Memory, Settings
from robomem.app.ingestion.recorder import Recorder
from robomem.app.live.deliveries import Deliveries
from robomem.app.models import Models
from robomem.models import thresholds
from robomem.records.errors import StoreFailure
from robomem.records.observations import Utterance
from tests.support.memories import BagOfWords
from tests.support.percepts import THRESHOLDS, face, speech, view


def main(folder, how):
    Models.get = lambda _, role: {"text": BagOfWords(), "reranker": None, "masked_lm": None}[role]
    thresholds.thresholds_for = lambda _: THRESHOLDS
    ballast, room = folder / "ballast", 1_000_000
    ballast.touch()
    uncapped = resource.getrlimit(resource.RLIMIT_FSIZE)
    if how == "limit":
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, uncapped[1]))
    percepts = [
        percept
        for n in range(20)
        for percept in (
            view(9 * n, faces=[face("ana", n)], scene=str(n)),
            speech("bo", 9 * n, f"Number {n}."),
        )
    ]
    report = {"errors": []}
    with Memory.open(folder / "memory", Settings()) as memory:
        deliveries, recorder = Deliveries(memory.store), Recorder(memory.write_path, "live")

        def store(number):
            with deliveries.storing("sender", number):
                recorder.add(percepts[number - 1])

        for number in range(1, len(percepts) + 1):
            if how == "disk" and number == len(percepts) // 2:
                ballast.write_bytes(bytes(shutil.disk_usage(folder).free))
            try:
                store(number)
            except StoreFailure as error:
                report["errors"].append(str(error))
                with Memory.open(folder / "memory", Settings()) as reader:
                    report["read_while_full"] = len(
                        reader.search("number", k=50, types=["utterance"])
                    )
                report["acknowledged"] = (number - 1) // 2
                ballast.unlink()
                resource.setrlimit(resource.RLIMIT_FSIZE, uncapped)
                store(number)
        recorder.finish()
        report["texts"] = [utterance.text for utterance in memory.store.select(Utterance)]
        report["damage"] = [damage.text for damage in memory.check().damage]
    print(json.dumps(report))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
