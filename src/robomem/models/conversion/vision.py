"""Export DETR, DINOv2, SigLIP and OWL-ViT from their transformers checkpoints."""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
import transformers

from robomem.models.conversion.graphs import export_graph, quantise


def _load(kind: Any, source: Path, **options: Any) -> Any:
    return kind.from_pretrained(source, attn_implementation="eager", **options).eval()


def export_detr(source: Path, target: Path) -> None:
    config = transformers.DetrConfig.from_pretrained(source)
    config.use_pretrained_backbone = False  # The checkpoint holds the backbone too.
    network = _load(transformers.DetrForObjectDetection, source, config=config)

    def detect(image: Any) -> Any:
        output = network(pixel_values=image)
        return output.logits.softmax(-1), output.pred_boxes

    example = {"image": torch.zeros(1, 3, 224, 288)}
    export_graph(network, detect, example, target / "model.onnx", free_axes=(2, 3))
    # COCO's numbering has gaps, which the checkpoint fills with names that were never trained.
    gaps = {0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83}
    labels = {i: name for i, name in network.config.id2label.items() if i not in gaps}
    (target / "labels.json").write_text(json.dumps(labels))


def export_dinov2(source: Path, target: Path, side_px: int) -> None:
    network = _load(transformers.Dinov2Model, source)
    example = {"image": torch.zeros(1, 3, side_px, side_px)}
    # Interpolate the position embeddings once now, not on every call.
    with torch.no_grad():
        tokens = network.embeddings(example["image"])
        positions = network.embeddings.interpolate_pos_encoding(tokens, side_px, side_px)
    network.embeddings.interpolate_pos_encoding = lambda *_: positions
    _export_pooled(network, example, target / "model.onnx")
    quantise(target / "model.onnx")


def export_siglip(source: Path, target: Path) -> None:
    network = _load(transformers.SiglipModel, source)
    side_px = network.config.vision_config.image_size
    length = network.config.text_config.max_position_embeddings
    for name, tower, example in (
        ("image", network.vision_model, torch.zeros(1, 3, side_px, side_px)),
        ("text", network.text_model, torch.ones(1, length, dtype=torch.int64)),
    ):
        _export_pooled(tower, {name: example}, target / f"{name}.onnx")
    # The text encoder stays in float: it runs once per search, and int8 would lower recall.
    quantise(target / "image.onnx")
    settings = {"side_px": side_px, "length": length, "scale": network.logit_scale.exp().item()}
    (target / "settings.json").write_text(json.dumps(settings))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


def export_owlvit(source: Path, target: Path) -> None:
    network = _load(transformers.OwlViTForObjectDetection, source)
    head, side_px = network.class_head, network.config.vision_config.image_size

    def propose(image: Any) -> Any:
        grid = network.image_embedder(image)[0]
        patches = grid.flatten(1, 2)
        scales = head.elu(head.logit_scale(patches)) + 1
        boxes = network.box_predictor(patches, grid)
        return boxes, head.dense0(patches), head.logit_shift(patches), scales

    def embed(text: Any) -> Any:
        return network.owlvit.text_projection(network.owlvit.text_model(text).pooler_output)

    image = {"image": torch.zeros(1, 3, side_px, side_px)}
    export_graph(network, propose, image, target / "image.onnx")
    # The heads stay in float: they take little time, and in int8 they lose 4 points of mAP.
    quantise(target / "image.onnx", only_within="/encoder/")
    text = {"text": torch.ones(2, 5, dtype=torch.int64)}
    export_graph(network, embed, text, target / "text.onnx", free_axes=(0, 1))
    tokenizer = transformers.CLIPTokenizer.from_pretrained(source)
    tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"))


def _export_pooled(network: Any, example: dict[str, Any], graph: Path) -> None:
    export_graph(network, lambda value: network(value).pooler_output, example, graph)
