# Where in a sound there is speech.
- name: silero-vad
  sets: [default, permissive]
  source: https://github.com/snakers4/silero-vad
  licence: MIT
  loader: robomem.models.audio.silero:SileroDetector
  files:
    silero_vad.onnx:
      # The makers' own wheel. It is never installed, as it depends on PyTorch.
      wheel: silero-vad==6.3
      path: silero_vad/data/silero_vad.onnx
      sha256: f6f4407b41e05e277e7f5cfd9b9ae957b1dfe763c6076a934734c0b448e09b31
