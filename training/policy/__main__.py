"""Trains the on-board policy, stage by stage. Run it again to resume. See docs/training.md."""

import argparse
import json
import random
import shutil
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from robomem import Settings
from robomem.memory.facts.extractor import OnboardExtractor
from robomem.models.catalog import Catalog, shipped_path
from robomem.records.errors import BadInput
from training.facts import examples as facts
from training.facts.corpus import conversations
from training.facts.plain import plain_statements
from training.policy import calibration, corpus, lora, planner, rehearsal, scorers
from training.policy.calibration import Judged
from training.policy.corpus import Scenario
from training.policy.examples import Example, examples
from training.policy.reader import RIGHT, WRONG, Learner, reward
from training.policy.traces import trace_examples

T = TypeVar("T")
_PLANNER_EPOCHS, _GATE_EPOCHS = 9, 3
_PLANNER_RATE, _GATE_RATE = 2e-3, 7e-4
_VALIDATION_EXAMPLES = 160
#: The gate keeps most chatter away, so the reader ends on little of it, or it misses facts.
_CHATTER_SHARE, _LAST_CHATTER_SHARE = 0.8, 0.3
_REPLAYED, _REPLAYED_FACTS, _EXTRACTION_BATCH_TOKENS = 260, 700, 640
#: How often each plain pattern is filled in.
_PLAIN_FOR_GATE, _PLAIN_FOR_READER = 14, 12
_PLAIN_BATCH_TOKENS, _PLAIN_RATE = 400, 3e-4
#: The file that each role's trained weights replace in a models folder.
_FILES = {
    "planner": "adapter.npz",
    "selector": "weights.npz",
    "fact_gate": "adapter.npz",
    "reader": "adapter.npz",
    "verifier": "weights.npz",
}


class Training:
    """Every stage keeps its results in `work`, and is skipped if they are there."""

    def __init__(self, work: Path, supervised: int, reinforced: int):
        self._work, self._supervised, self._reinforced = work, supervised, reinforced
        self.models = work / "models"
        scenarios = corpus.scenarios()
        self._training = [each for each in scenarios if each.name not in corpus.CALIBRATION]
        self._calibration = [each for each in scenarios if each.name in corpus.CALIBRATION]
        settings = Settings(time_zone="UTC", models=str(self.models))
        self._stage = rehearsal.Stage(work / "memories", settings)

    def weights(self, role: str) -> Path:
        folder = self.models / Catalog().in_set(role, "default").name
        folder.mkdir(parents=True, exist_ok=True)
        return folder / _FILES[role]

    def from_scratch(self) -> None:
        for role, train in (
            ("planner", self._train_planner),
            ("selector", self._train_selector),
            ("fact_gate", self._train_gate),
            ("reader", self._train_reader),
            ("verifier", self._train_verifier),
        ):
            if not self.weights(role).exists():
                train(self.weights(role))

    def from_traces(self, own: list[Example]) -> None:
        """Go on from the shipped reader. As many of the corpus's examples keep it general."""
        if not self.weights("reader").exists():
            rng = random.Random(0)
            scenarios = rng.sample(self._training, min(len(own) // 40 + 1, len(self._training)))
            general = self._examples(scenarios)
            general += rng.sample(self._fact_examples(_LAST_CHATTER_SHARE), len(general) // 2)
            lora.load_adapter(self._learner.network, shipped_path("models") / "policy/reader.npz")
            mixed = own + rng.sample(general, min(len(own), len(general)))
            self._learner.reinforce(mixed, self._work / "traces.pt")
            lora.save_adapter(self._learner.network, self.weights("reader"))
        if not self.weights("verifier").exists():
            self._train_verifier(self.weights("verifier"))

    @cached_property
    def _learner(self) -> Learner:
        return Learner()

    def _train_planner(self, target: Path) -> None:
        questions = corpus.lone_questions() + [q for s in self._training for q in s.questions]
        epochs = planner.reworded(questions, _PLANNER_EPOCHS)
        planner.train(
            epochs, corpus.KINDS, corpus.SLOTS, _PLANNER_RATE, self._work / "planner.pt", target
        )

    def _train_gate(self, target: Path) -> None:
        rng, (training, _) = random.Random(0), conversations()
        epochs = (
            facts.gate_examples(training + plain_statements(training, _PLAIN_FOR_GATE, rng), rng)
            for _ in range(_GATE_EPOCHS)
        )
        planner.train(epochs, facts.GATE_KINDS, (), _GATE_RATE, self._work / "fact_gate.pt", target)

    def _fact_examples(self, chatter_share: float) -> list[Example]:
        training, _ = conversations()
        gate = OnboardExtractor(self._stage.model).gate_probability
        return facts.reader_examples(training, gate, chatter_share)

    def _train_selector(self, target: Path) -> None:
        # Long logs teach it most, as they hold the most lines that mislead.
        longest = sorted(self._training, key=lambda scenario: -len(scenario.log))
        found = rehearsal.selector_rows(longest[:9] + longest[9::3], self._stage)
        scorers.fit_selector(found.rows, found.labels, target)

    def _train_reader(self, target: Path) -> None:
        rng = random.Random(0)
        pool = [
            e for e in self._examples(self._training) if e.task != "judge" or rng.random() < 0.6
        ]
        rng.shuffle(pool)
        told = self._fact_examples(_CHATTER_SHARE) + facts.topic_examples(conversations()[0])
        stages = {
            "supervised": (Learner.supervise, pool[: self._supervised] + told),
            "reinforced": (Learner.reinforce, pool[::-1][: self._reinforced]),
        }
        rewards = {}
        for name, (train, chosen) in stages.items():
            train(self._learner, chosen, self._work / f"{name}.pt")
            lora.save_adapter(self._learner.network, self._work / f"{name}.npz")
            rewards[name] = self._validated(name)
        # A short run of reinforcement is noisy, so it is kept only if it earns more.
        best = max(rewards, key=rewards.__getitem__)
        lora.load_adapter(self._learner.network, self._work / f"{best}.npz")
        self._train_extraction(pool)
        lora.save_adapter(self._learner.network, target)
        del self._learner

    def _train_extraction(self, pool: list[Example]) -> None:
        """A fact's prompt is short, so among the questions it gets too few steps to be learnt."""
        mixed = self._fact_examples(_LAST_CHATTER_SHARE) + pool[:_REPLAYED]
        self._learner.supervise(mixed, self._work / "extraction.pt", _EXTRACTION_BATCH_TOKENS)
        rng, (training, _) = random.Random(1), conversations()
        plain = facts.labelled_stretches(plain_statements(training, _PLAIN_FOR_READER, rng))
        mixed = [facts.example(*pair) for pair in plain] + pool[_REPLAYED : _REPLAYED * 3 // 2]
        mixed += rng.sample(self._fact_examples(_CHATTER_SHARE), _REPLAYED_FACTS)
        checkpoint = self._work / "plain.pt"
        self._learner.supervise(mixed, checkpoint, _PLAIN_BATCH_TOKENS, _PLAIN_RATE)

    def _validated(self, name: str) -> float:
        """Return the reader's total reward on prompts that it has not trained on."""
        if not (path := self._work / f"{name}.json").exists():
            sample = random.Random(0).sample(
                self._examples(self._calibration), _VALIDATION_EXAMPLES
            )
            path.write_text(json.dumps([reward(*pair) for pair in self._learner.replies(sample)]))
        earned = json.loads(path.read_text())
        counts = f"{earned.count(RIGHT)} right and {earned.count(WRONG)} wrong of {len(earned)}"
        print(f"{name}: {counts}", flush=True)
        return sum(earned)

    def _train_verifier(self, target: Path) -> None:
        answers = self._kept("answers", Judged, self._calibration, calibration.judged_answers)
        read = [each for each in answers if each.signs]
        scorers.fit_verifier([each.signs for each in read], [e.is_right for e in read], target)

    def _examples(self, scenarios: list[Scenario]) -> list[Example]:
        def make(scenario: Scenario, stage: rehearsal.Stage) -> Iterable[Example]:
            return examples(scenario, stage, varied=scenario in self._training)

        return self._kept("examples", Example, scenarios, make)

    def _kept(
        self,
        name: str,
        item: type[T],
        scenarios: list[Scenario],
        make: Callable[[Scenario, rehearsal.Stage], Iterable[T]],
    ) -> list[T]:
        """Return what `make` gives for each scenario, which is worked out only once."""
        (self._work / name).mkdir(exist_ok=True)
        found: list[T] = []
        for scenario in scenarios:
            if not (path := self._work / name / f"{scenario.name}.json").exists():
                path.write_bytes(msgspec.json.encode(list(make(scenario, self._stage))))
                print(f"{name}: {scenario.name}", flush=True)
            found += msgspec.json.decode(path.read_bytes(), type=list[item])
        return found


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.policy", description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/policy"), help="for checkpoints")
    parser.add_argument("--traces", type=Path, help="the output of `robomem traces`, to learn from")
    parser.add_argument("--supervised", type=int, default=3800, help="how many examples")
    parser.add_argument("--reinforced", type=int, default=220, help="how many examples")
    parser.add_argument("--ship", action="store_true", help="copy the results into models/policy")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    training = Training(arguments.work, arguments.supervised, arguments.reinforced)
    try:
        if arguments.traces:
            training.from_traces(trace_examples(arguments.traces, Settings.from_environment().zone))
        else:
            training.from_scratch()
    except BadInput as error:
        sys.exit(str(error))
    for role in _FILES:
        if arguments.ship and training.weights(role).exists():
            shutil.copyfile(training.weights(role), shipped_path("models") / f"policy/{role}.npz")
    print(f"To answer with these weights, set ROBOMEM_MODELS={training.models.absolute()}")


if __name__ == "__main__":
    main()
