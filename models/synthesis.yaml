# Synthetic speech, for the demo and tests only.
- name: piper
  sets: [default, permissive]
  source: https://huggingface.co/rhasspy/piper-voices
  licence: MIT (the voices); piper-tts, which runs them, is GPL-3.0-or-later
  loader: robomem.models.audio.piper:PiperSynthesiser
  extra: demo
  options: {voices: [woman, man]}
  files:
    woman.onnx:
      hub: rhasspy/piper-voices
      path: en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx
      sha256: 6f52a751e2349abe7a76735eb09dc1875298c77ea2342ffd2fef79ff81b87f22
    woman.json:
      hub: rhasspy/piper-voices
      path: en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx.json
      sha256: 141d612cc0a95ed7efc1ca936b845c2364967f2e9217c5dbfcf69fc4d6c65860
    man.onnx:
      hub: rhasspy/piper-voices
      path: en/en_US/john/medium/en_US-john-medium.onnx
      sha256: 789c6c875726e627ddee93d51d8727859abe9c091c3d141591f4b83c2072e988
    man.json:
      hub: rhasspy/piper-voices
      path: en/en_US/john/medium/en_US-john-medium.onnx.json
      sha256: af60f177b6b550f3d7a302720c0fb89e7f94a82b5dca464775ef63b1c69ba09a
