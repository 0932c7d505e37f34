"""Trains the reader: first on the right replies, and then on the reward of its own."""

import random
import re
from collections.abc import Sequence
from pathlib import Path

import torch
import transformers
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from robomem.reasoning.trained.prompt import UNANSWERABLE
from robomem.reasoning.trained.words import coverage
from training.policy.examples import Example, has_key
from training.policy.lora import Adapted, Int8Linear
from training.policy.optimise import optimise

BASE = "google/flan-t5-large"
_RANK = 12
#: Gradients stop at this encoder layer, of 24, which saves a third of the time.
_FIRST_ADAPTED_LAYER = 12
_ADAPTED = re.compile(
    r"encoder\..*\.(q|k|v|o|wi_1|wo)|decoder\..*(SelfAttention\.[vo]|Dec\w+\.[qvo]|\.wo)"
)
_SUPERVISED_RATE, _REINFORCED_RATE = 8e-4, 1e-4
_BATCH_TOKENS = 1100
_SAMPLES, _MAX_REPLY_TOKENS = 4, 20
#: A wrong answer costs more than a needless "unanswerable", which earns nothing.
RIGHT, ABSTAINED, WRONG = 1.0, 0.0, -1.0


def reward(example: Example, reply: str) -> float:
    said, target = reply.casefold().strip(" ."), example.target.casefold().strip(" .")
    if example.refuted is not None:
        return WRONG if coverage(example.refuted, reply) == 1 else ABSTAINED
    if said == target:
        return RIGHT
    if UNANSWERABLE in said:
        return ABSTAINED
    # Copying a whole line would contain the key too.
    is_short = len(said.split()) <= 2 * len(target.split()) + 3
    return RIGHT if has_key(said, example.key) and is_short and example.task != "yesno" else WRONG


class Learner:
    def __init__(self, base: str = BASE):
        torch.manual_seed(0)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(base)
        network = transformers.T5ForConditionalGeneration.from_pretrained(base, dtype=torch.float32)
        self.network = network.eval().requires_grad_(False)
        first = _FIRST_ADAPTED_LAYER * network.config.num_layers // 24
        for name, layer in list(network.named_modules()):
            if isinstance(layer, nn.Linear):
                is_upper = not name.startswith("encoder.") or int(name.split(".")[2]) >= first
                frozen = Int8Linear(layer, is_upper)
                is_adapted = is_upper and _ADAPTED.fullmatch(name)
                network.set_submodule(name, Adapted(frozen, _RANK) if is_adapted else frozen)
            elif name.endswith("DenseReluDense.act"):
                network.set_submodule(name, nn.GELU("tanh"))  # The same function, in one kernel.
        # All the replies to a prompt attend to one encoding, so it is projected only once.
        self._replies = 1
        for name, layer in network.named_modules():
            if name.endswith(("EncDecAttention.k", "EncDecAttention.v")):
                layer.register_forward_pre_hook(lambda _, inputs: inputs[0][:: self._replies])
                layer.register_forward_hook(lambda _, __, y: y.repeat_interleave(self._replies, 0))

    def supervise(
        self,
        examples: Sequence[Example],
        checkpoint: Path,
        tokens: int = _BATCH_TOKENS,
        rate: float = _SUPERVISED_RATE,
    ) -> None:
        def loss_of(batch: list[Example]) -> Tensor:
            likelihoods, lengths = self._likelihoods(
                *self._encode(batch), [e.target for e in batch]
            )
            # A long reply is mostly copying, and must not drown the choice of a short one.
            return -(likelihoods / lengths.sqrt()).mean()

        optimise(self.network, self._batches(examples, tokens), loss_of, rate, checkpoint)

    def reinforce(self, examples: Sequence[Example], checkpoint: Path) -> None:
        """Move towards the sampled replies that earn more than their group's mean, as GRPO does."""

        def loss_of(batch: list[Example]) -> Tensor:
            encodings, mask = self._encode(batch)
            sampled = self._generate(encodings.detach(), mask, _SAMPLES)
            replies, rewards = [], []
            for index, example in enumerate(batch):
                # The target joins each group, so that a group of all wrong replies teaches too.
                group = [example.target, *sampled[index * _SAMPLES : (index + 1) * _SAMPLES]]
                replies += group
                rewards.append([reward(example, reply) for reply in group])
            earned = torch.tensor(rewards)
            advantages = (earned - earned.mean(1, keepdim=True)).flatten()
            likelihoods, lengths = self._likelihoods(encodings, mask, replies)
            return -(advantages * likelihoods / lengths.sqrt()).mean()

        optimise(self.network, self._batches(examples), loss_of, _REINFORCED_RATE, checkpoint)

    @torch.no_grad()
    def replies(self, examples: Sequence[Example]) -> list[tuple[Example, str]]:
        batches = self._batches(examples, 3 * _BATCH_TOKENS)
        found = (zip(b, self._generate(*self._encode(b), 1), strict=True) for b in batches)
        return [pair for pairs in found for pair in pairs]

    def _batches(
        self, examples: Sequence[Example], tokens: int = _BATCH_TOKENS
    ) -> list[list[Example]]:
        """Group prompts of like length, so that little of a batch is padding."""
        rng, batches = random.Random(0), [list[Example]()]
        sized = [(len(self._tokenizer(e.prompt)["input_ids"]), e) for e in examples]
        for size, example in sorted(sized, key=lambda pair: pair[0]):
            if batches[-1] and size * (len(batches[-1]) + 1) > tokens:
                batches.append([])
            batches[-1].append(example)
        return rng.sample(batches, len(batches)) if examples else []

    def _encode(self, batch: Sequence[Example]) -> tuple[Tensor, Tensor]:
        prompts = self._tokenizer([e.prompt for e in batch], padding=True, return_tensors="pt")
        return self.network.encoder(**prompts).last_hidden_state, prompts["attention_mask"]

    def _for_replies(self, encodings: Tensor, mask: Tensor, count: int) -> dict[str, object]:
        """Return the decoder's arguments for `count` replies to each prompt."""
        self._replies = count
        return {
            "encoder_outputs": BaseModelOutput(encodings.repeat_interleave(count, 0)),
            "attention_mask": mask.repeat_interleave(count, 0),
        }

    def _likelihoods(
        self, encodings: Tensor, mask: Tensor, replies: list[str]
    ) -> tuple[Tensor, Tensor]:
        """Return each reply's log probability, and its length in tokens."""
        targets = self._tokenizer(replies, padding=True, return_tensors="pt")
        ids, counted = targets["input_ids"], targets["attention_mask"]
        logits = self.network(
            **self._for_replies(encodings, mask, len(replies) // len(mask)),
            decoder_input_ids=self.network.prepare_decoder_input_ids_from_labels(ids),
            use_cache=False,
        ).logits
        chosen = logits.log_softmax(-1).gather(-1, ids[..., None])[..., 0]
        return (chosen * counted).sum(1), counted.sum(1)

    @torch.no_grad()
    def _generate(self, encodings: Tensor, mask: Tensor, count: int) -> list[str]:
        ids = self.network.generate(
            **self._for_replies(encodings, mask, count),
            do_sample=count > 1,
            max_new_tokens=_MAX_REPLY_TOKENS,
        )
        return self._tokenizer.batch_decode(ids, skip_special_tokens=True)
