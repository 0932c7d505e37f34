"""The client for a model on an OpenAI-compatible server, such as Ollama, vLLM or llama.cpp."""

import base64
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from robomem.models.endpoint.tool_formats import (
    JsonSchema,
    NativeTools,
    ToolFormat,
    content_of,
    json_object,
    structured_output_body,
)
from robomem.models.endpoint.transport import POLL_S, MalformedReply, RequestError, Transport
from robomem.records.chat import Deadline, Prompt, Tool, ToolCall
from robomem.records.errors import EndpointFailure

T = TypeVar("T")

ATTEMPTS = 3
_MAX_TOKENS = 1024
_PROBE_TOKENS = 256
_CHECK_DEADLINE = Deadline(60.0)
_PROBE = Prompt("You test a connection.", "Call the tool named ready, with ok set to true.")
_PROBE_TOOL = Tool(
    "ready",
    "Say that you are ready.",
    {
        "type": "object",
        "properties": {"ok": {"type": "boolean"}},
        "required": ["ok"],
        "additionalProperties": False,
    },
)
#: Statuses with which servers refuse a feature. llama.cpp gives 500 if its template lacks
#: tools.
_UNSUPPORTED = (400, 422, 500, 501)


class Endpoint:
    """A remote `ChatModel` and `VisionLanguageModel`. It is safe to share between threads.

    After an outage, calls fail at once for `cooldown_s`, so that questions do not wait for retries.
    """

    def __init__(
        self,
        url: str,
        model: str | None = None,
        key: str | None = None,
        *,
        max_tokens: int = _MAX_TOKENS,
        timeout_s: float = 60.0,
        backoff_s: float = 0.5,
        cooldown_s: float = 30.0,
    ):
        self._transport = Transport(url, key)
        self._model = model
        self._max_tokens = max_tokens
        self._timeout_s = timeout_s
        self._backoff_s = backoff_s
        self._cooldown_s = cooldown_s
        self._tool_format: ToolFormat | None = None
        self._outage: tuple[float, str] | None = None
        self._is_reasoning_model = False

    @property
    def name(self) -> str:
        return self._model or "endpoint"

    def close(self) -> None:
        self._transport.close()

    def check(self, deadline: Deadline = _CHECK_DEADLINE) -> str:
        """Send a test request, and return the format that works: "tool calls" or "JSON schema"."""
        return self._supported_format(_CallTimer(deadline)).name

    def call_tool(
        self,
        prompt: Prompt,
        tools: Sequence[Tool],
        read: Callable[[ToolCall], T],
        deadline: Deadline,
    ) -> T:
        timer = _CallTimer(deadline)
        tool_format = self._supported_format(timer)
        return self._ask(
            tool_format.body(prompt, tools),
            lambda m: read(_read_tool_call(tool_format, m, tools)),
            timer,
        )

    def fill_form(
        self,
        prompt: Prompt,
        schema: dict[str, Any],
        read: Callable[[dict[str, Any]], T],
        deadline: Deadline,
    ) -> T:
        body = structured_output_body(prompt, schema)
        return self._ask(body, lambda m: read(json_object(content_of(m))), _CallTimer(deadline))

    def look(
        self,
        jpegs: Sequence[bytes],
        prompt: str,
        max_tokens: int = 64,
        deadline: Deadline | None = None,
    ) -> str:
        urls = (f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" for jpeg in jpegs)
        images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        message = {"role": "user", "content": [*images, {"type": "text", "text": prompt}]}
        body = {"messages": [message], "max_tokens": max_tokens}
        return self._ask(body, content_of, _CallTimer(deadline or Deadline()))

    def _supported_format(self, timer: "_CallTimer") -> ToolFormat:
        if self._tool_format is None:
            self._tool_format = self._with_retries(lambda _: self._probe(timer), timer)
        return self._tool_format

    def _probe(self, timer: "_CallTimer") -> ToolFormat:
        tool_format: ToolFormat = NativeTools()
        try:
            self._send_probe(tool_format, timer)
        except RequestError as failure:
            if not isinstance(failure, MalformedReply) and failure.status not in _UNSUPPORTED:
                raise
            tool_format = JsonSchema()
            self._send_probe(tool_format, timer)
        return tool_format

    def _send_probe(self, tool_format: ToolFormat, timer: "_CallTimer") -> None:
        body = {**tool_format.body(_PROBE, [_PROBE_TOOL]), "max_tokens": _PROBE_TOKENS}
        self._send(
            body, lambda message: _read_tool_call(tool_format, message, [_PROBE_TOOL]), timer
        )

    def _ask(self, body: dict[str, Any], read: Callable[[Any], T], timer: "_CallTimer") -> T:
        def attempt(earlier: RequestError | None) -> T:
            is_retry = isinstance(earlier, MalformedReply)
            return self._send(
                _with_error_feedback(body, earlier) if is_retry else body, read, timer
            )

        return self._with_retries(attempt, timer)

    def _with_retries(self, attempt: Callable[[RequestError | None], T], timer: "_CallTimer") -> T:
        if (outage := self._outage) and time.monotonic() < outage[0]:
            raise EndpointFailure(outage[1])
        failure = None
        for tried in range(1, ATTEMPTS + 1):
            try:
                return attempt(failure)
            except RequestError as new_failure:
                failure = new_failure
            pause_s = max(self._backoff_s * 2 ** (tried - 1), failure.retry_after_s)
            pause_s = 0.0 if isinstance(failure, MalformedReply) else pause_s
            if tried == ATTEMPTS or not failure.is_retryable or pause_s >= timer.left_s:
                break
            timer.sleep(pause_s)
        assert failure is not None
        message = f"the endpoint {failure}"
        # A 500 may concern only this request, and a time-out only this caller's short deadline.
        # Neither counts as an outage.
        is_outage = failure.status in (None, 401, 403, 429, 502, 503, 504)
        if is_outage and not isinstance(failure, MalformedReply) and timer.left_s > 0:
            self._outage = (time.monotonic() + self._cooldown_s, message)
        raise EndpointFailure(message)

    def _send(self, body: dict[str, Any], read: Callable[[Any], T], timer: "_CallTimer") -> T:
        sent = {"model": self._model_name(timer), "max_tokens": self._max_tokens, **body}
        if self._is_reasoning_model:
            # Raise the limit, since the model's hidden reasoning tokens count towards it.
            sent["max_completion_tokens"] = sent.pop("max_tokens") + 4 * _MAX_TOKENS
        else:
            sent["temperature"] = 0
        try:
            message = self._transport.complete(sent, timer.timeout_s(self._timeout_s), timer.check)
        except RequestError as failure:
            refused = any(name in str(failure) for name in ("max_completion_tokens", "temperature"))
            if failure.status != 400 or not refused or "temperature" not in sent:
                raise
            self._is_reasoning_model = True
            return self._send(body, read, timer)
        try:
            return read(message)
        except ValueError as error:
            raise MalformedReply(f"gave a malformed reply: {error}") from None

    def _model_name(self, timer: "_CallTimer") -> str:
        if self._model is None:
            names = self._transport.model_names(timer.timeout_s(self._timeout_s), timer.check)
            if len(names) != 1:
                offer = ", ".join(map(str, names[:5])) or "none"
                raise EndpointFailure(
                    f"ROBOMEM_LLM_MODEL is not set, and the endpoint has: {offer}"
                )
            self._model = names[0]
        return self._model


class _CallTimer:
    """The time that is left of one call's deadline."""

    def __init__(self, deadline: Deadline):
        self.check = deadline.check
        self._deadline = time.monotonic() + deadline.seconds

    @property
    def left_s(self) -> float:
        return self._deadline - time.monotonic()

    def timeout_s(self, longest_s: float) -> float:
        if (left_s := self.left_s) <= 0:
            raise RequestError("timed out")
        return min(longest_s, left_s)

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.check()
            time.sleep(POLL_S)


def _read_tool_call(tool_format: ToolFormat, message: Any, tools: Sequence[Tool]) -> ToolCall:
    call, names = tool_format.read(message), [tool.name for tool in tools]
    if call.name not in names:
        raise ValueError(f"it calls a tool other than {', '.join(names)}")
    return call


def _with_error_feedback(body: dict[str, Any], failure: RequestError | None) -> dict[str, Any]:
    """Append the error to the last message, since at temperature 0 a plain retry gets the same
    reply.
    """
    *earlier, last = body["messages"]
    if not isinstance(last["content"], str):
        return body
    feedback = f"{last['content']}\n\nYou {failure}. Try again."
    return {**body, "messages": [*earlier, {**last, "content": feedback}]}
