# Answers a question from remembered lines, for the on-board policy.
- name: reader-flan-t5-large
  sets: [default, permissive]
  source: https://huggingface.co/google/flan-t5-large
  licence: Apache-2.0
  loader: robomem.models.reader:T5Reader
  options: {max_tokens: 640}
  files:
    adapter.npz: {shipped: policy/reader.npz}
    config.json:
      hub: google/flan-t5-large
      sha256: bfa5beeb5a4630a97f043f071b9b5d858c842604cff5db874680f33b56090c8c
    model.safetensors:
      hub: google/flan-t5-large
      sha256: a9dd06ce490f139af36e9eb77dd3758b4fd07a08a73d5a1abe5ff2591e2d388e
    special_tokens_map.json:
      hub: google/flan-t5-large
      sha256: 5c87151ef0f72a99d1f766a4c418bd2a1f90aaa30a8e22fe5eca9641daebb64f
    tokenizer.json:
      hub: google/flan-t5-large
      sha256: fe2ebbbbde2985be723e0ce18217853e4020c5e9d35bd07be2c27ab9d3ead57a
    tokenizer_config.json:
      hub: google/flan-t5-large
      sha256: 5d19985330a9123285cc583fc60616d083aa9df7435812b5d8bb3e749f435d56
  convert:
    function: robomem.models.conversion.adapters:reader_to_ctranslate2
    requires: [torch, transformers, onnx, onnxruntime, ctranslate2]
    outputs: [model.bin, config.json, shared_vocabulary.json, tokenizer.json]
    version: 1
