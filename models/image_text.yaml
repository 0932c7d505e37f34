# Images and phrases in one vector space.
- name: siglip-base
  sets: [default, permissive]
  source: https://huggingface.co/google/siglip-base-patch16-224
  licence: Apache-2.0
  loader: robomem.models.image_text:SiglipEmbedder
  # SigLIP's own bias asks whether a phrase is an image's whole caption, and so gives a thing that
  # is plainly in view under 1 %. This is the cosine at which it is in view half of the time.
  options: {even_odds_cosine: 0.04}
  files:
    config.json: {hub: google/siglip-base-patch16-224}
    tokenizer.json: {hub: google/siglip-base-patch16-224}
    model.safetensors:
      hub: google/siglip-base-patch16-224
      sha256: 2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8
  convert:
    function: robomem.models.conversion.vision:export_siglip
    requires: [torch, transformers, onnx, onnxruntime]
    outputs: [image.onnx, image.int8.onnx, text.onnx, tokenizer.json, settings.json]
