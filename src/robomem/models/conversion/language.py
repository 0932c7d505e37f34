"""One-time conversions of the language models to 8 bits, for runtimes that need no PyTorch."""

import shutil
from pathlib import Path


def classifier_to_onnx(source: Path, target: Path) -> None:
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from transformers import AutoModelForSequenceClassification

    class Logits(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = AutoModelForSequenceClassification.from_pretrained(source).float()

        def forward(self, ids: torch.Tensor) -> torch.Tensor:
            return self.model(input_ids=ids).logits

    full = target / "full.onnx"
    torch.onnx.export(
        Logits().eval(),
        (torch.ones(1, 12, dtype=torch.int64),),
        str(full),
        input_names=["ids"],
        output_names=["logits"],
        dynamic_axes={"ids": {1: "tokens"}},
        opset_version=17,
        dynamo=False,
    )
    # Seven bits keep AVX2's 16-bit sums from saturating.
    quantize_dynamic(
        full,
        target / "model.onnx",
        weight_type=QuantType.QInt8,
        per_channel=True,
        reduce_range=True,
    )
    full.unlink()
    shutil.copy(source / "tokenizer.json", target)
