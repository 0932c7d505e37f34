# Who is talking in each moment of a stretch of speech, also when two talk at once.
- name: pyannote-segmentation
  sets: [default, permissive]
  source: https://huggingface.co/onnx-community/pyannote-segmentation-3.0
  licence: MIT
  loader: robomem.models.audio.pyannote:PyannoteSegmentation
  files:
    model.onnx:
      hub: onnx-community/pyannote-segmentation-3.0
      path: onnx/model.onnx
      sha256: 057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25
