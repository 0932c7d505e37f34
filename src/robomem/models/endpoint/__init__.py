"""The client for a language model on an OpenAI-compatible server."""

from robomem.models.endpoint.client import Endpoint

__all__ = ["Endpoint"]
