"""Sends single, cancellable requests to an OpenAI-compatible server."""

import ipaddress
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar
from urllib.parse import urlsplit

import openai

from robomem.records.errors import BadInput

T = TypeVar("T")

POLL_S = 0.02
_CONNECT_TIMEOUT_S = 5.0
_MAX_ERROR_CHARACTERS = 160
#: How servers say that the prompt, or the prompt and the reply's limit together, are too long.
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|maximum model length|(prompt|input) is too long"
    r"|tokens'? is too large"
)
_STATED_WINDOW = re.compile(r"(?:context (?:length|size)|model length)(?: is| of)? \(?(\d+)")


class RequestError(Exception):
    """One request failed. The message completes the sentence "the endpoint ..."."""

    def __init__(
        self, message: str, status: int | None = None, retry_after_s: float = 0.0, reason: str = ""
    ):
        super().__init__(message)
        #: The server's whole explanation, in lower case. The message has only its start.
        self.reason = reason
        self.status = status
        self.retry_after_s = retry_after_s

    @property
    def is_retryable(self) -> bool:
        return self.status is None or self.status in (408, 409, 429) or self.status >= 500


class MalformedReply(RequestError):
    """The server replied, but not with what was asked for."""


class TooLong(RequestError):
    """The request does not fit the model's context window."""

    @property
    def is_retryable(self) -> bool:
        return False

    @property
    def context_tokens(self) -> int | None:
        """The size of the window, if the server stated it."""
        stated = _STATED_WINDOW.search(self.reason)
        return int(stated[1]) if stated else None


def base_url(url: str) -> str:
    """Return the API's base URL, given a server's address, its `/v1` or its
    `/v1/chat/completions`.
    """
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise BadInput("ROBOMEM_LLM_URL must be an address such as http://localhost:11434/v1")
    path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return parts._replace(path=path, fragment="").geturl()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Transport:
    def __init__(self, url: str, key: str | None):
        url = base_url(url)
        self._key = key = (key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise BadInput("ROBOMEM_LLM_KEY holds characters that no key has")
        # Prompts hold private memories, so redirects are not followed and loopback requests bypass
        # any proxy. The user's OPENAI_* credentials are not meant for this server, and are not
        # sent.
        self._client = openai.OpenAI(
            base_url=url,
            api_key=key or "none",
            max_retries=0,
            default_headers=dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.Omit()),  # type: ignore[arg-type]
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not _is_loopback(urlsplit(url).hostname or "")
            ),
        )

    def close(self) -> None:
        self._client.close()

    def model_names(self, timeout_s: float, check: Callable[[], None]) -> list[str]:
        def request(timeout: openai.Timeout) -> list[str]:
            return [model.id for model in self._client.models.list(timeout=timeout).data]

        return self._wait_for(request, timeout_s, check)

    def complete(self, body: dict[str, Any], timeout_s: float, check: Callable[[], None]) -> Any:
        """Request a chat completion and return its first choice, which is not validated."""
        # Older versions of the library refuse newer parameters unless they are in `extra_body`.
        others = {name: value for name, value in body.items() if name not in ("model", "messages")}

        def request(timeout: openai.Timeout) -> Any:
            return self._client.chat.completions.create(
                model=body["model"], messages=body["messages"], extra_body=others, timeout=timeout
            ).choices[0]

        return self._wait_for(request, timeout_s, check)

    def _wait_for(
        self, request: Callable[[openai.Timeout], T], timeout_s: float, check: Callable[[], None]
    ) -> T:
        # The request runs in a thread, since the client's time-out applies to each read and a
        # blocked read cannot be cancelled.
        outcome: Future[T] = Future()
        timeout = openai.Timeout(timeout_s, connect=min(timeout_s, _CONNECT_TIMEOUT_S))

        def work() -> None:
            try:
                outcome.set_result(request(timeout))
            except Exception as error:  # A reply outside the protocol can raise any type.
                outcome.set_exception(self._request_error(error))

        threading.Thread(target=work, name="endpoint", daemon=True).start()
        deadline = time.monotonic() + timeout_s
        while not wait([outcome], POLL_S).done:
            check()
            if time.monotonic() > deadline:
                raise RequestError("timed out")
        return outcome.result()

    def _request_error(self, error: Exception) -> RequestError:
        if isinstance(error, openai.APITimeoutError):
            return RequestError("timed out")
        if isinstance(error, openai.APIConnectionError):
            return RequestError("cannot be reached")
        if not isinstance(error, openai.APIStatusError):
            return MalformedReply("gave a reply that is not of the OpenAI protocol")
        status, body = error.status_code, error.body
        if status in (401, 403):
            return RequestError(f"refused the key (HTTP {status}); check ROBOMEM_LLM_KEY", status)
        detail = " ".join(
            str(body.get("message", body) if isinstance(body, dict) else body).split()
        )
        detail = detail.replace(self._key, "***") if self._key else detail
        try:
            retry_after_s = float(error.response.headers.get("retry-after", 0))
        except ValueError:
            retry_after_s = 0.0
        what = "is limiting our rate" if status == 429 else "refused the request"
        message, reason = (
            f"{what} (HTTP {status}: {detail[:_MAX_ERROR_CHARACTERS]})",
            detail.lower(),
        )
        is_too_long = status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(reason))
        return (TooLong if is_too_long else RequestError)(message, status, retry_after_s, reason)
