"""The trainer's parts, on the real corpus and on a network that is too small to be of use."""

import json
from datetime import timezone

import pytest

from robomem.records.errors import BadInput
from training.policy import corpus
from training.policy.traces import trace_examples

LOG = "people: Bo\nasked: 2026-03-09 09:00\n@ 2026-03-02 08:00 hall\n1 Bo: I drink cocoa.\n"


def test_the_corpus_reads_and_has_every_kind():
    scenarios = corpus.scenarios()
    questions = corpus.lone_questions() + [q for each in scenarios for q in each.questions]
    assert {question.kind for question in questions} == set(corpus.KINDS)
    assert set(corpus.CALIBRATION) < {each.name for each in scenarios}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("? fact | - | - | What does Bo drink? | cocoa | cocoa | 2", "not there"),
        ("? riddle | - | - | What does Bo drink? | cocoa | cocoa | 1", "no kind"),
        ("? where | - | - | Where is {thing:Bo? | hall | hall | 1", "slot"),
        ("3 Bo: And tea.", "expected line 2"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    (path := tmp_path / "flat.txt").write_text(LOG + line)
    with pytest.raises(ValueError, match=f"flat.txt:5: .*{cause}"):
        corpus.read_scenario(path)


def test_traces_with_outcomes_become_examples(tmp_path):
    said = {"id": "u", "type": "utterance", "time": "2026-03-02T08:00:00Z", "text": "Cocoa for me."}
    trace = {"question": "What is my drink?", "asker": "Bo", "asked_at": "2026-03-03T08:00:00Z"}
    trace |= {"value": "cocoa", "evidence": [said | {"speaker": "Bo"}]}
    trace["steps"] = [{"operator": "search", "arguments": {}, "summary": "1 hit."}]
    path = tmp_path / "traces.jsonl"
    path.write_text("\n".join(json.dumps(trace | {"held": held}) for held in (True, False, None)))
    held, failed = trace_examples(path, timezone.utc)
    assert "Bo: Cocoa for me. Question: What is Bo's drink?" in held.prompt
    assert (held.target, held.refuted, failed.refuted) == ("cocoa", None, "cocoa")
    path.write_text(json.dumps(trace))
    with pytest.raises(BadInput, match="no trace has"):
        trace_examples(path, timezone.utc)


@pytest.mark.models
def test_training_resumes_and_its_adapter_merges_to_the_same_network(tmp_path):
    import torch

    from robomem.models.conversion.adapters import merge
    from training.policy.lora import Adapted, save_adapter
    from training.policy.optimise import optimise

    torch.manual_seed(0)
    base, batches = torch.nn.Linear(8, 4).requires_grad_(False), list(torch.randn(20, 5, 8))

    def train(name, steps_until_crash):
        torch.manual_seed(1)
        network, left = torch.nn.Sequential(Adapted(base, 2)), iter(range(steps_until_crash))

        def loss_of(batch):
            next(left)
            return network(batch).square().mean()

        optimise(network, batches, loss_of, 0.05, tmp_path / name, checkpoint_s=0)
        return network

    with pytest.raises(StopIteration):
        train("cut", 7)
    whole, resumed = train("whole", 20), train("cut", 13)
    wanted = whole(batches[0])
    assert torch.equal(resumed(batches[0]), wanted)
    assert not torch.allclose(base(batches[0]), wanted, atol=0.1)
    save_adapter(whole, tmp_path / "adapter.npz")
    merge(torch.nn.Sequential(base), tmp_path / "adapter.npz")
    assert torch.allclose(base(batches[0]), wanted, atol=0.03)


@pytest.mark.models
def test_both_stages_raise_the_reward_of_a_small_reader(tmp_path):
    from training.policy.examples import Example
    from training.policy.reader import RIGHT, WRONG, Learner, reward

    prompt = "Bo: I drink cocoa. Question: What does {} drink? Short answer or unanswerable:"
    taught = [Example("fact", prompt.format("Bo"), "cocoa")]
    taught += [Example("fact", prompt.format("Ana"), "unanswerable")]
    learner = Learner("google/flan-t5-small")
    assert WRONG in [reward(*pair) for pair in learner.replies(taught)]
    learner.supervise(taught * 600, tmp_path / "supervised.pt")
    learner.reinforce(taught * 4, tmp_path / "reinforced.pt")
    assert [reward(*pair) for pair in learner.replies(taught)] == [RIGHT, RIGHT]
