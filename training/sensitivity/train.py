"""Trains the sensitivity classifier: `python training/sensitivity/train.py`. It takes a minute.

A language model wrote and labelled the sentences in `sentences/`, where a file's name is its label.
They are filled in, joined and stripped of punctuation here, as speech is. The result is written to
`models/sensitivity.npz`; `benchmarks/secrets_kept.py` measures it on other sentences.
"""

import random
import re
from pathlib import Path

import numpy as np

from robomem.models.catalog import shipped_path
from robomem.models.library import ModelLibrary
from robomem.models.sensitivity import WEIGHTS_NAME, kernel
from robomem.privacy.sensitivity import clauses
from robomem.records.perception_models import TextEmbedder
from robomem.records.secrecy import Sensitivity

SEED = 0
PLAIN_RIDGE = 0.1
MIXED_RIDGE = 0.3

NAMES = """Ada Amir Bea Carlos Chen Dara Elif Emeka Fran Greg Hana Ivan Jo Kofi Lars Leila Mum Dad
Nadia Omar Pia Quinn Raj Rosa Sam Tariq Uma Vic Wanda Yuki Zoe Grandpa""".split()  # noqa: SIM905
WORDS = """tiger maple sunny rocket pickle winter dragon copper otter lemon falcon tulip pixel mango
thunder biscuit harbour ninja cactus walnut red little happy""".split()  # noqa: SIM905
OPENERS = ["", "", "", "Oh, ", "Robot, ", "By the way, ", "Listen, ", "So ", "Just so you know, "]

Example = tuple[str, Sensitivity]


def read(*labels: str) -> list[str]:
    folder = Path(__file__).parent / "sentences"
    return [line for name in labels for line in (folder / f"{name}.txt").read_text().splitlines()]


def filled(template: str, rng: random.Random) -> str:
    def value(slot: re.Match) -> str:
        if slot[1] == "name":
            return rng.choice(NAMES)
        if slot[1] == "code":
            return "".join(rng.choices("0123456789", k=rng.choice([3, 4, 4, 4, 5, 6])))
        if slot[1] == "word":
            words = rng.choice(["", "", " ", "-"]).join(rng.sample(WORDS, rng.choice([1, 2, 2])))
            return words + rng.choice(["", str(rng.randrange(100)), str(rng.randrange(2030))])
        amount = rng.randrange(2, 95) * rng.choice([100, 1000])
        return rng.choice([f"{amount:,} pounds", f"${amount:,}", f"{amount} euros", f"{amount:,}"])

    return re.sub(r"\{(\w+)\}", value, template)


def as_heard(text: str, rng: random.Random) -> str:
    """Sometimes without punctuation, and sometimes after its speaker, as the index has it."""
    text = filled(text, rng)
    if rng.random() < 0.15:
        text = re.sub(r"[.,?!]", "", text)
    return f"{rng.choice(NAMES)}: {text}" if rng.random() < 0.3 else text


def mixed_examples(rng: random.Random) -> list[Example]:
    """Whole turns, in which a secret may be one part among several."""
    sensitive, ordinary = read("credential", "health", "money"), read("ordinary")
    requests, dependent, news = read("confidence"), read("dependent"), read("private_news")
    found: list[Example] = []
    for texts, label, copies in (
        (sensitive, Sensitivity(1, 0, 0), 4),
        (ordinary, Sensitivity(0, 0, 0), 4),
        (news, Sensitivity(0, 0, 0), 4),
        (requests, Sensitivity(0, 1, 1), 5),
        (dependent, Sensitivity(0, 0, 1), 5),
        (read("lead_in"), Sensitivity(1, 0, 1), 5),
    ):
        found += [(text, label) for text in texts]
        found += [(rng.choice(OPENERS) + text, label) for text in texts * (copies - 1)]
    for _ in range(1500):  # A request and what it is about, in one turn.
        pool = rng.choice([sensitive, news, ordinary])
        request, matter = rng.choice(requests), rng.choice(pool)
        pair = [request, matter] if rng.random() < 0.6 else [matter, request]
        text = pair[0].rstrip(".") + rng.choice([", but ", ", ", ". ", ", and "]) + pair[1]
        found.append((text, Sensitivity(pool is sensitive, 1, 0)))
    for _ in range(2400):  # Several sentences, of which one may be sensitive.
        pool = rng.choice([sensitive, ordinary, news, ordinary, sensitive])
        parts = [rng.choice(pool), *rng.sample(ordinary, rng.choice([1, 1, 2, 3]))]
        rng.shuffle(parts)
        found.append((" ".join(parts), Sensitivity(pool is sensitive, 0, 0)))
    for _ in range(200):
        found.append((" ".join(rng.sample(dependent, 2)), Sensitivity(0, 0, 1)))
        found.append((f"{rng.choice(dependent)} {rng.choice(ordinary)}", Sensitivity(0, 0, 0)))
        second = rng.choice(rng.choice([requests, dependent]))
        found.append((f"{rng.choice(requests)} {second}", Sensitivity(0, 1, 1)))
    return [(as_heard(text, rng), label) for text, label in found]


def plain_examples(rng: random.Random) -> list[Example]:
    """The sentences as written, and the clauses of the ordinary ones."""
    found: dict[str, Sensitivity] = {}
    for names, label, copies in (
        (("ordinary", "private_news"), Sensitivity(0, 0, 0), 1),
        (("credential", "health", "money"), Sensitivity(1, 0, 0), 2),
        (("confidence",), Sensitivity(0, 1, 1), 2),
        (("dependent",), Sensitivity(0, 0, 1), 2),
        (("lead_in",), Sensitivity(1, 0, 1), 1),
    ):
        for template in read(*names) * copies:
            text = filled(template, rng)
            found |= dict.fromkeys([text] if any(label) else clauses(text), label)
    return list(found.items())


def embedded(examples: list[Example], embedder: TextEmbedder) -> tuple[np.ndarray, np.ndarray]:
    texts, labels = zip(*examples, strict=True)
    vectors = np.stack([vector.values for vector in embedder.embed_texts(texts)])
    return vectors.astype(np.float64), np.array(labels, dtype=np.float64)


def main() -> None:
    library = ModelLibrary(fall_back=False)
    embedder = library.load("text", library.choose("text"))
    rng = random.Random(SEED)
    centres, plain_labels = embedded(plain_examples(rng), embedder)
    mixed, mixed_labels = embedded(mixed_examples(rng), embedder)

    # Two kernel ridge regressions share the plain sentences as centres.
    among, identity = kernel(centres, centres), np.eye(len(centres))
    plain = np.linalg.solve(among + PLAIN_RIDGE * identity, plain_labels)
    features = kernel(mixed, centres)
    normal = features.T @ features + MIXED_RIDGE * among + 1e-6 * identity
    screening = np.linalg.solve(normal, features.T @ mixed_labels)
    # Their mean beats either on a clause. Only whole turns are labelled as dependent or not.
    judging = (plain + screening) / 2
    dependent = Sensitivity._fields.index("dependent")
    judging[:, dependent] = screening[:, dependent]

    np.savez(
        shipped_path("models") / WEIGHTS_NAME,
        text_model=embedder.name,
        centres=centres.astype(np.float16),
        judging=judging.astype(np.float32),
        screening=screening.astype(np.float32),
    )
    print(f"Trained on {len(centres)} plain and {len(mixed)} mixed texts.")


if __name__ == "__main__":
    main()
