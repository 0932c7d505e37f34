# Voice vectors, which tell speakers apart.
- name: campplus
  sets: [default]
  source: https://huggingface.co/csukuangfj/speaker-embedding-models
  licence: Apache-2.0 (3D-Speaker)
  loader: robomem.models.audio.campplus:CamPlusPlus
  files:
    model.onnx:
      hub: csukuangfj/speaker-embedding-models
      path: 3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx
      sha256: aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2
      aliases: [3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx]

- name: resemblyzer
  sets: [permissive]
  source: https://github.com/resemble-ai/Resemblyzer
  licence: Apache-2.0
  loader: robomem.models.audio.resemblyzer:Resemblyzer
  files:
    pretrained.pt:
      # The makers' own wheel. It is never installed, as its dependencies need a compiler.
      wheel: resemblyzer==0.1.4
      path: resemblyzer/pretrained.pt
      sha256: 39373b86598fa3da9fcddee6142382efe09777e8d37dc9c0561f41f0070f134e
  convert:
    function: robomem.models.audio.conversion:resemblyzer_to_onnx
    requires: [torch, onnx]
    outputs: [model.onnx]
