# A larger speech model, which hears doubtful utterances again in idle time.
- name: whisper-small
  sets: [default, permissive]
  source: https://huggingface.co/openai/whisper-small
  licence: Apache-2.0
  loader: robomem.models.audio.whisper:WhisperTranscriber
  options: {window_s: 15, beam_size: 3, verbatim: true}
  files:
    model.safetensors:
      hub: openai/whisper-small
      sha256: 1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b
    config.json:
      hub: openai/whisper-small
      sha256: e6a2b489da1b5aed65a8eb8d1e7466fa867ad5643a8bc138ba708bd56b2875c4
    generation_config.json:
      hub: openai/whisper-small
      sha256: 71565b8ef50d0bf7a1193ed4bbed195b94e70c18894d81bba2f1233dcec3ab53
    tokenizer.json:
      hub: openai/whisper-small
      sha256: 27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566
    tokenizer_config.json:
      hub: openai/whisper-small
      sha256: 2a4c4281cf9f51ac6ccc406fdc711a087afe6530f671fa7b80953edc498275ce
    vocab.json:
      hub: openai/whisper-small
      sha256: 8f680bba319e01a653d2e8a5dbc17a9157179e0576e6ce74ce0c06356c6e24f9
    merges.txt:
      hub: openai/whisper-small
      sha256: 2df2990a395e35e8dfbc7511e08c12d56018d8d04691e0133e5d63b21e154dc6
    added_tokens.json:
      hub: openai/whisper-small
      sha256: 9715fd2243b6f06a5858b5e32950d2853f73dd5bc201aafcf76f5082a2d8acd1
    special_tokens_map.json:
      hub: openai/whisper-small
      sha256: e67ae3a0aaa99abcd9f187138e12db1f65c16a14761c50ef10eef2c174a7a691
  convert:
    function: robomem.models.audio.conversion:whisper_to_ctranslate2
    requires: [torch, transformers, ctranslate2]
    outputs: [model.bin, config.json, vocabulary.json, tokenizer.json]
