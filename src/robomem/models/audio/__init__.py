"""Models for voice activity, transcription, speaker recognition and speech synthesis."""
