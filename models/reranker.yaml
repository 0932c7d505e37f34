# Orders the short list of a search.
- name: ms-marco-minilm-l6-v2
  sets: [default, permissive]
  source: https://huggingface.co/cross-encoder/ms-marco-MiniLM-L6-v2
  licence: Apache-2.0
  loader: robomem.models.reranker:CrossEncoder
  options: {max_tokens: 192}
  files:
    config.json:
      hub: cross-encoder/ms-marco-MiniLM-L6-v2
      sha256: 380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc
    model.safetensors:
      hub: cross-encoder/ms-marco-MiniLM-L6-v2
      sha256: 821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae
    tokenizer.json:
      hub: cross-encoder/ms-marco-MiniLM-L6-v2
      sha256: d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66
  convert:
    function: robomem.models.conversion.reranker:export
    requires: [torch, transformers, onnx, onnxruntime]
    outputs: [model.onnx, model.int8.onnx, tokenizer.json]
    version: 1
