# Says which words fit a gap in a sentence. `forget` uses it to tell a name from an ordinary word.
- name: bert-base-cased
  sets: [default, permissive]
  source: https://huggingface.co/google-bert/bert-base-cased
  licence: Apache-2.0
  loader: robomem.models.masked_lm:BertMaskedLm
  rarely_used: true
  files:
    config.json:
      hub: google-bert/bert-base-cased
      sha256: 8b73abed2d67075fd3ec0f840aa53d9cccdc9169c04a7da135c07e721910ed74
    model.safetensors:
      hub: google-bert/bert-base-cased
      sha256: 1d8bdcee6021e2c25f0325e84889b61c2eb26b843eef5659c247af138d64f050
    tokenizer.json:
      hub: google-bert/bert-base-cased
      sha256: 5b3360be30cdf39081153cf9d30bfb0503c011462fc9f77f097127c83ef0f4d9
  convert:
    function: robomem.models.conversion.masked_lm:export
    requires: [torch, transformers, onnx, onnxruntime]
    outputs: [model.int8.onnx, tokenizer.json]
    version: 1
