"""SmolVLM2, the on-board vision-language model. It runs in PyTorch, loaded on first use."""

import io
import re
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from PIL import Image

from robomem.models.runtime import Runtime, first_line
from robomem.models.text import tokenizable
from robomem.models.weights import Weights
from robomem.records.errors import BadInput, ModelUnavailable

MAX_IMAGES = 16
#: With the images and the reply, this fits the model's 8,192 positions.
MAX_PROMPT_CHARACTERS = 12_000
_SIDE_PX = 512


class SmolVlm:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.name = weights.name
        self._weights = weights
        self._runtime = runtime
        self._lock = threading.Lock()

    def look(self, jpegs: Sequence[bytes], prompt: str, max_tokens: int = 64) -> str:
        if len(jpegs) > MAX_IMAGES:
            raise BadInput(f"{self.name} looks at up to {MAX_IMAGES} images, not {len(jpegs)}")
        if len(prompt) > MAX_PROMPT_CHARACTERS:
            raise BadInput(f"{self.name} reads prompts of up to {MAX_PROMPT_CHARACTERS} characters")
        images = [_decode(jpeg) for jpeg in jpegs]
        with self._lock:
            processor, network = self._parts
            # Set the thread count on every call, since PyTorch keeps one for each calling thread.
            self._runtime.torch_device()
            text = _escape_control_tokens(prompt, processor.tokenizer.get_added_vocab())
            content = [{"type": "image"} for _ in images] + [{"type": "text", "text": text}]
            chat = processor.apply_chat_template(
                [{"role": "user", "content": content}], add_generation_prompt=True
            )
            inputs = processor(text=chat, images=[images] if images else None, return_tensors="pt")
            inputs = inputs.to(network.device, network.dtype)
            tokens = network.generate(**inputs, do_sample=False, max_new_tokens=max_tokens)
            reply = tokens[0, inputs["input_ids"].shape[1] :]
            return processor.decode(reply, skip_special_tokens=True).strip()

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        import torch
        import transformers

        transformers.logging.disable_progress_bar()
        device = self._runtime.torch_device()
        folder = self._weights.folder
        try:
            processor = transformers.AutoProcessor.from_pretrained(
                folder, do_image_splitting=False, size={"longest_edge": _SIDE_PX}
            )
            network = transformers.AutoModelForImageTextToText.from_pretrained(folder)
        except Exception as error:  # Damaged files fail in many ways.
            raise ModelUnavailable(f"{self.name} does not load: {first_line(error)}") from error
        precision = torch.bfloat16 if device == "cuda" else torch.float32
        return processor, network.to(device, precision).eval()


def _decode(jpeg: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(jpeg)).convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise BadInput(f"an image cannot be decoded: {first_line(error)}") from error


def _escape_control_tokens(prompt: str, control_tokens: Sequence[str]) -> str:
    """Break up control tokens such as `<image>`, so that a user's words stay plain text."""
    pattern = "|".join(map(re.escape, control_tokens))
    text = tokenizable(prompt, MAX_PROMPT_CHARACTERS)
    return re.sub(pattern, lambda token: f"{token[0][0]} {token[0][1:]}", text)
