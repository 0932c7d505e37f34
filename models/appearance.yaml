# Vectors of how an object crop or a whole view looks.
- name: dinov2-small
  sets: [default, permissive]
  source: https://huggingface.co/facebook/dinov2-small
  licence: Apache-2.0
  loader: robomem.models.appearance:Dinov2Embedder
  files:
    config.json: {hub: facebook/dinov2-small}
    model.safetensors:
      hub: facebook/dinov2-small
      sha256: ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1
  convert:
    function: robomem.models.conversion.vision:export_dinov2
    requires: [torch, transformers, onnx, onnxruntime]
    arguments: {side_px: 112}
    outputs: [model.onnx, model.int8.onnx]
