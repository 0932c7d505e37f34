# Face detection, face vectors and lip landmarks.
- name: buffalo-s
  sets: [default]
  source: https://github.com/deepinsight/insightface
  licence: non-commercial research only
  loader: robomem.models.faces.insightface:InsightFaces
  files:
    det_500m.onnx:
      url: &pack https://github.com/deepinsight/insightface/releases/download/model-zoo/buffalo_s.zip
      path: det_500m.onnx
      sha256: 5e4447f50245bbd7966bd6c0fa52938c61474a04ec7def48753668a9d8b4ea3a
      aliases: [det_500m.onnx, buffalo_s/det_500m.onnx, scrfd_500m_bnkps.onnx]
    w600k_mbf.onnx:
      url: *pack
      path: w600k_mbf.onnx
      sha256: 9cc6e4a75f0e2bf0b1aed94578f144d15175f357bdc05e815e5c4a02b319eb4f
      aliases: [w600k_mbf.onnx, buffalo_s/w600k_mbf.onnx]
    2d106det.onnx:
      url: *pack
      path: 2d106det.onnx
      sha256: f001b856447c413801ef5c42091ed0cd516fcd21f2d6b79635b1e733a7109dbf
      aliases: [2d106det.onnx, buffalo_s/2d106det.onnx]

- name: dlib-resnet
  sets: [permissive]
  source: https://github.com/davisking/dlib-models
  licence: CC0-1.0, but the 68-point model that reads lip movement is not for commercial products
  loader: robomem.models.faces.dlib_faces:DlibFaces
  files:
    resnet.dat:
      sdist: &models face_recognition_models==0.3.0
      path: models/dlib_face_recognition_resnet_model_v1.dat
      sha256: 55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30
      aliases: [dlib_face_recognition_resnet_model_v1.dat]
    landmarks_5.dat:
      sdist: *models
      path: models/shape_predictor_5_face_landmarks.dat
      sha256: c4b1e9804792707d3a405c2c16a80a20269e6675021f64a41d30fffafbc41888
      aliases: [shape_predictor_5_face_landmarks.dat]
    landmarks_68.dat:
      sdist: *models
      path: models/shape_predictor_68_face_landmarks.dat
      sha256: fbdc2cb80eb9aa7a758672cbfdda32ba6300efe9b6e6c7a299ff7e736b11b92f
      aliases: [shape_predictor_68_face_landmarks.dat]
