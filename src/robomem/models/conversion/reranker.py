"""Export a BERT cross-encoder from its transformers checkpoint."""

import shutil
from pathlib import Path
from typing import Any

import torch
import transformers

from robomem.models.conversion.graphs import export_graph, quantise


def export(source: Path, target: Path) -> None:
    """Export a graph that scores one pair of texts.

    Its input has shape (2, tokens): a row of token ids, then a row of segment ids.
    """
    network = transformers.BertForSequenceClassification.from_pretrained(
        source, attn_implementation="eager"
    ).eval()
    bert = network.bert

    def score(pair: Any) -> Any:
        states = bert.embeddings(input_ids=pair[:1], token_type_ids=pair[1:])
        return network.classifier(bert.pooler(bert.encoder(states)[0]))

    graph = target / "model.onnx"
    example = {"pair": torch.ones(2, 16, dtype=torch.int64)}
    export_graph(network, score, example, graph, free_axes=(1,))
    quantise(graph)
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
