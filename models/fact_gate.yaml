# Picks the lines that may state a fact, so that the reader does not have to read chatter.
- name: fact-gate-minilm-l6
  sets: [default, permissive]
  source: https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2
  licence: Apache-2.0
  loader: robomem.models.planner:SlotTagger
  options: {max_tokens: 128}
  files:
    adapter.npz: {shipped: policy/fact_gate.npz}
    config.json:
      hub: sentence-transformers/all-MiniLM-L6-v2
      sha256: 953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41
    model.safetensors:
      hub: sentence-transformers/all-MiniLM-L6-v2
      sha256: 53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db
    tokenizer.json:
      hub: sentence-transformers/all-MiniLM-L6-v2
      sha256: be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037
  convert:
    function: robomem.models.conversion.adapters:planner_to_onnx
    requires: [torch, transformers, onnx, onnxruntime]
    outputs: [model.onnx, labels.json, tokenizer.json]
    version: 1
