# The on-board vision-language model, which answers `look`.
- name: smolvlm2-500m
  sets: [default, permissive]
  source: https://huggingface.co/HuggingFaceTB/SmolVLM2-500M-Video-Instruct
  licence: Apache-2.0
  loader: robomem.models.captions:SmolVlm
  extra: captions
  files:
    added_tokens.json: {hub: HuggingFaceTB/SmolVLM2-500M-Video-Instruct}
    chat_template.json: {hub: HuggingFaceTB/SmolVLM2-500M-Video-Instruct}
    config.json: {hub: HuggingFaceTB/SmolVLM2-500M-Video-Instruct}
    generation_config.json: {hub: HuggingFaceTB/SmolVLM2-500M-Video-Instruct}
    preprocessor_config.json: {hub: HuggingFaceTB/SmolVLM2-500M-Video-Instruct}
    processor_config.json: {hub: HuggingFaceTB/SmolVLM2-500M-Video-Instruct}
    special_tokens_map.json: {hub: HuggingFaceTB/SmolVLM2-500M-Video-Instruct}
    tokenizer.json: {hub: HuggingFaceTB/SmolVLM2-500M-Video-Instruct}
    tokenizer_config.json: {hub: HuggingFaceTB/SmolVLM2-500M-Video-Instruct}
    model.safetensors:
      hub: HuggingFaceTB/SmolVLM2-500M-Video-Instruct
      sha256: b9bfd456c9472c0acd5719d6e514c4b859891af205ee1a736552fd3497b8b0c3
