# Detects whatever a phrase names. It reads keyframes in the background.
- name: owlvit-base
  sets: [default, permissive]
  source: https://huggingface.co/google/owlvit-base-patch32
  licence: Apache-2.0
  loader: robomem.models.objects.owlvit:OwlVitDetector
  files:
    config.json: {hub: google/owlvit-base-patch32}
    vocab.json: {hub: google/owlvit-base-patch32}
    merges.txt: {hub: google/owlvit-base-patch32}
    model.safetensors:
      hub: google/owlvit-base-patch32
      sha256: 4dbe0399f0b7d7c8dddf1535a98769cc30743bebc877aea681998c8d984ce52b
  convert:
    function: robomem.models.conversion.vision:export_owlvit
    requires: [torch, transformers, onnx, onnxruntime]
    outputs: [image.onnx, image.int8.onnx, text.onnx, tokenizer.json]
