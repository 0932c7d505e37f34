"""What `recall_speed.py` asks of the made-up memory, and the exact answers to its searches."""

from contextlib import contextmanager
from datetime import timedelta
from unittest.mock import patch

import corpus
import numpy as np

from robomem.store.search.ann import AnnSearch
from robomem.store.search.quantization import matrix

_STOP_WORDS = ("the", "of the", "and", "in the")


def searches(size, count, seed):
    """For each kind, `count` keyword arguments of `Memory.search`."""
    random, span_s = np.random.default_rng(seed), size * corpus.MEAN_GAP_S
    # Entities are asked about as often as they occur, so the ones with most records come up most.
    lines, _ = next(corpus.chunks(corpus.CHUNK))
    speakers = [line["speaker"] for line in lines if "speaker" in line]
    entities = [line[key] for line in lines for key in ("speaker", "name", "place") if key in line]

    def pick(items):
        return items[random.integers(len(items))]

    def time():
        return corpus.START + timedelta(seconds=span_s * random.uniform(0.05, 1))

    def window():
        since = time()
        return {"since": since, "until": since + timedelta(days=pick([1, 7, 90]))}

    common = [*corpus.COMMON, *corpus.SUPPORTS, "kitchen", "office", "north", "new", "time"]
    kinds = {
        "plain": lambda text: {"text": text},
        "common words": lambda text: {
            "text": pick([f"{pick(common)} {pick(common)}", f"robot {text}", pick(_STOP_WORDS)])
        },
        "a name in the text": lambda text: {"text": f"What did {pick(speakers)} say of {text}?"},
        "a date in the text": lambda text: {"text": f"{text} on {time():%-d %B %Y}"},
        "by type": lambda text: {"text": text, "types": pick(["utterance", "note", "sighting"])},
        "by entity": lambda text: {"text": text, "entities": [pick(entities)]},
        "in a window": lambda text: {"text": text, **window()},
        "as of a time": lambda text: {"text": text, "at": time()},
    }
    texts = iter(corpus.queries(count * len(kinds), seed)[0])
    return {kind: [make(next(texts)) for _ in range(count)] for kind, make in kinds.items()}


def entity_names(count, seed):
    """Different ones, so that no answer is asked for twice."""
    names = [*corpus.PEOPLE, *corpus.OBJECTS, *corpus.PLACES]
    return np.random.default_rng(seed).choice(names, count, replace=False).tolist()


@contextmanager
def exact_vector_search(store):
    """Scores every stored vector in scope. The keyword index is exact as it is."""
    keys, numbers, different = [], [], {}
    for key, data in store._database._connection.execute("SELECT key, data FROM vectors"):
        keys.append(key)
        numbers.append(different.setdefault(data, len(different)))
    numbers = np.array(numbers)[np.argsort(keys)]
    vectors = matrix(list(different))
    different.clear()

    def best(nearness, scope, k, effort=1):
        if not hasattr(nearness, "all_cosines"):
            nearness.all_cosines = (vectors @ nearness._values)[numbers]
        rows = nearness._cache.within(scope).rows()
        return nearness._cache.best(rows, nearness.all_cosines[rows], k)

    with patch.object(AnnSearch, "best", best):
        yield
