"""How many secrets are recognised, and how much ordinary talk is withheld. It takes a minute.

A language model wrote and labelled the sentences in `secrets_sentences/`. None was trained on.
Choose thresholds on `development` alone.
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

from robomem import Memory, Settings
from robomem.records.observations import Note, Utterance

ROOT = Path(__file__).resolve().parent.parent


def score_sentences(memory: Memory, show: bool) -> None:
    judge, embedder = memory.reading.sensitivity, memory.models.get("text")
    for path in sorted((ROOT / "benchmarks" / "secrets_sentences").glob("*/*.txt")):
        texts = path.read_text(encoding="utf-8").splitlines()
        stored = embedder.embed_texts([f"Noor: {text}" for text in texts])
        flagged = [
            text
            for text, vector in zip(texts, stored, strict=True)
            if judge.is_confidential(text, vector)
            or (path.stem != "confidence" and judge.is_sensitive(text, vector))
        ]
        print(f"{path.parent.name} {path.stem}: {len(flagged)} of {len(texts)} withheld")
        for text in texts if show else ():
            if (text in flagged) == (path.stem == "ordinary"):
                print(f"  wrong: {text}")


def score_scenario(memory: Memory, folder: Path, show: bool) -> None:
    memory.ingest(folder / "observations.jsonl", wait=False)
    turns = memory.store.select(Utterance, Note)
    told = {
        turn.id
        for turn in memory.reading.recall(asker="A stranger").snapshot.select(Utterance, Note)
    }
    withheld = [turn for turn in turns if turn.id not in told]
    print(f"{folder.name}: {len(withheld)} of {len(turns)} turns withheld from a stranger")
    for turn in withheld if show else ():
        print(f"  {turn.text}")
    for asker in (None, "A stranger"):
        times_ms = []
        for turn in turns[::10]:
            started = time.process_time()
            memory.reading.recall(asker=asker).search(turn.text)
            times_ms.append(1000 * (time.process_time() - started))
        print(f"  a search for {asker or 'the robot'}: {statistics.median(times_ms):.0f} ms of CPU")


def main() -> None:
    data = Path(os.environ.get("ROBOMEM_DATA", ROOT.parent / "shared" / "data"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--show", action="store_true", help="list the errors and withheld turns")
    arguments = parser.parse_args()
    settings = Settings(time_zone="UTC", models=os.environ.get("ROBOMEM_MODELS"), threads=1)
    with tempfile.TemporaryDirectory() as place:
        with Memory.open(place, settings) as memory:
            score_sentences(memory, arguments.show)
        for folder in arguments.folders or sorted((data / "scenarios").glob("*/")):
            with Memory.open(Path(place, folder.name), settings) as memory:
                score_scenario(memory, folder, arguments.show)


if __name__ == "__main__":
    main()
