# Reads a remembered passage and answers a question on it, for the on-board policy.
- name: flan-t5-base
  sets: [default, permissive]
  source: https://huggingface.co/google/flan-t5-base
  licence: Apache-2.0
  loader: robomem.models.reader:T5Reader
  options: {max_tokens: 256}
  files:
    config.json:
      hub: google/flan-t5-base
      sha256: 7c1853dbfa0e4aac093eb109a358b6ab25fe86b7c15185a91322f0ed26f0f940
    model.safetensors:
      hub: google/flan-t5-base
      sha256: 1dfb70afdcedceb9f9fae2f9b68e004ad934361fb35b9b2bd50b45ea90790fc8
    special_tokens_map.json:
      hub: google/flan-t5-base
      sha256: 5c87151ef0f72a99d1f766a4c418bd2a1f90aaa30a8e22fe5eca9641daebb64f
    tokenizer.json:
      hub: google/flan-t5-base
      sha256: fe2ebbbbde2985be723e0ce18217853e4020c5e9d35bd07be2c27ab9d3ead57a
    tokenizer_config.json:
      hub: google/flan-t5-base
      sha256: 4c55124402e4ce48c7125d04b9af152a125eda9e7c80829f8f99f2ec69f3f68d
  convert:
    function: robomem.models.conversion.language:t5_to_ctranslate2
    requires: [torch, transformers, ctranslate2]
    outputs: [model.bin, config.json, shared_vocabulary.json, tokenizer.json]
    version: 1
