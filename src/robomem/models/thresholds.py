"""Each embedding model's cosine thresholds for identity. `docs/benchmarks.md` shows their fit."""

from robomem.records.embedding import Thresholds
from robomem.records.errors import BadInput

THRESHOLDS = {
    "buffalo-s": Thresholds(same=0.40, different=0.32),
    "dlib-resnet": Thresholds(same=0.70, different=0.59),
    "campplus": Thresholds(same=0.52, different=0.40),
    "resemblyzer": Thresholds(same=0.76, different=0.68),
    "dinov2-small": Thresholds(same=0.75, different=0.45),
}


def thresholds_for(model: str) -> Thresholds:
    if model not in THRESHOLDS:
        raise BadInput(f"no identity thresholds are known for the model {model!r}")
    return THRESHOLDS[model]
