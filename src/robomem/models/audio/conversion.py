"""One-time conversions of the published Whisper and Resemblyzer weights."""

import shutil
from pathlib import Path


def whisper_to_ctranslate2(source: Path, target: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    # Convert into a subfolder. The converter replaces its output folder, so that must not be the
    # working directory.
    made = target / "made"
    converter = TransformersConverter(str(source), copy_files=["tokenizer.json"])
    converter.convert(str(made), quantization="int8")
    for file in made.iterdir():
        shutil.move(file, target)
    made.rmdir()


def resemblyzer_to_onnx(source: Path, target: Path) -> None:
    """Export Resemblyzer's encoder: a three-layer LSTM, then a linear layer with a ReLU."""
    import torch

    class Encoder(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.lstm = torch.nn.LSTM(40, 256, num_layers=3, batch_first=True)
            self.linear = torch.nn.Linear(256, 256)

        def forward(self, mel: torch.Tensor) -> torch.Tensor:
            return torch.relu(self.linear(self.lstm(mel)[0][:, -1]))

    saved = torch.load(source / "pretrained.pt", map_location="cpu", weights_only=True)
    encoder = Encoder().eval()
    # Load only the encoder's weights: the checkpoint also holds those of the training loss.
    encoder.load_state_dict({name: saved["model_state"][name] for name in encoder.state_dict()})
    torch.onnx.export(
        encoder,
        (torch.zeros(1, 160, 40),),
        str(target / "model.onnx"),
        input_names=["mel"],
        output_names=["vectors"],
        dynamic_axes={"mel": {0: "windows", 1: "frames"}, "vectors": {0: "windows"}},
        opset_version=17,
        dynamo=False,
    )
