# Speech to words.
- name: whisper-base
  sets: [default, permissive]
  source: https://huggingface.co/openai/whisper-base
  licence: Apache-2.0
  loader: robomem.models.audio.whisper:WhisperTranscriber
  options: {window_s: 15}
  files:
    model.safetensors:
      hub: openai/whisper-base
      sha256: 07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b
    config.json:
      hub: openai/whisper-base
      sha256: a153c53883a6799b6f056b4a8d1a515c9926d03994682ba88a7616618d7da0c1
    generation_config.json:
      hub: openai/whisper-base
      sha256: 444b3f636d2fff89dd9ecf549e2a085b61f7ff0fa0246d4628bac6a3b8cc9ba4
    tokenizer.json:
      hub: openai/whisper-base
      sha256: 27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566
    tokenizer_config.json:
      hub: openai/whisper-base
      sha256: 2a4c4281cf9f51ac6ccc406fdc711a087afe6530f671fa7b80953edc498275ce
    vocab.json:
      hub: openai/whisper-base
      sha256: 8f680bba319e01a653d2e8a5dbc17a9157179e0576e6ce74ce0c06356c6e24f9
    merges.txt:
      hub: openai/whisper-base
      sha256: 2df2990a395e35e8dfbc7511e08c12d56018d8d04691e0133e5d63b21e154dc6
    added_tokens.json:
      hub: openai/whisper-base
      sha256: 9715fd2243b6f06a5858b5e32950d2853f73dd5bc201aafcf76f5082a2d8acd1
    special_tokens_map.json:
      hub: openai/whisper-base
      sha256: e67ae3a0aaa99abcd9f187138e12db1f65c16a14761c50ef10eef2c174a7a691
  convert:
    function: robomem.models.audio.conversion:whisper_to_ctranslate2
    requires: [torch, transformers, ctranslate2]
    outputs: [model.bin, config.json, vocabulary.json, tokenizer.json]
