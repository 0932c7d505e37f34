# Object detectors. Both report the 80 COCO classes, in the same spelling.
- name: yolo11n
  sets: [default]
  source: https://github.com/ultralytics/assets
  licence: AGPL-3.0, or a paid licence from Ultralytics
  loader: robomem.models.objects.yolo:YoloDetector
  files:
    model.pt:
      url: https://github.com/ultralytics/assets/releases/download/v8.3.0/yolo11n.pt
      sha256: 0ebbc80d4a7680d14987a577cd21342b65ecfd94632bd9a8da63ae6417644ee1
      aliases: [yolo11n.pt]
  convert:
    function: robomem.models.conversion.yolo:export
    requires: [ultralytics, opencv-python-headless, onnx, onnxruntime, onnxslim]
    outputs: [model.onnx]
    aliases: {model.onnx: [yolo11n.onnx]}

- name: detr-resnet-50
  sets: [permissive]
  source: https://huggingface.co/facebook/detr-resnet-50
  licence: Apache-2.0
  loader: robomem.models.objects.detr:DetrDetector
  options: {pixels: 196608}  # 512x384
  files:
    config.json: {hub: facebook/detr-resnet-50}
    model.safetensors:
      hub: facebook/detr-resnet-50
      sha256: 830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81
  convert:
    function: robomem.models.conversion.vision:export_detr
    requires: [torch, transformers, onnx, onnxruntime, timm]
    outputs: [model.onnx, labels.json]  # In int8 it is no faster, and less precise.
