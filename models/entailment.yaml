# Says whether one sentence follows from another or contradicts it: for facts and for answers.
- name: nli-deberta-v3-small
  sets: [default, permissive]
  source: https://huggingface.co/cross-encoder/nli-deberta-v3-small
  licence: Apache-2.0
  loader: robomem.models.entailment:NliCrossEncoder
  options: {max_tokens: 160}
  files:
    config.json:
      hub: cross-encoder/nli-deberta-v3-small
      sha256: 885d0dceae8fa5c136da9209121ec9eb11160488e840de3bc1f29353674e5712
    model.safetensors:
      hub: cross-encoder/nli-deberta-v3-small
      sha256: ebc79588dd73ccfb6a3f6078519cfbf512c5305384c5ea1845bc71cd32216e86
    tokenizer.json:
      hub: cross-encoder/nli-deberta-v3-small
      sha256: 5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964
  convert:
    function: robomem.models.conversion.language:classifier_to_onnx
    requires: [torch, transformers, onnx, onnxruntime]
    outputs: [model.onnx, tokenizer.json]
    version: 1
