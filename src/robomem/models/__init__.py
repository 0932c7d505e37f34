"""The neural networks that run on the robot, and the client for a remote language model."""

import os

# The inference libraries read these variables on import, and only this package imports them.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    YOLO_AUTOINSTALL="false",
    # Without this, transformers may ask the hub to convert a checkpoint.
    DISABLE_SAFETENSORS_CONVERSION="1",
)
os.environ.setdefault("HF_HUB_VERBOSITY", "error")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
