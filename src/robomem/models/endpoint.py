"""A model on any OpenAI-compatible server: Ollama, vLLM, llama.cpp or a hosted one."""

import base64
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from robomem.models.endpoint_forms import (
    Form,
    JsonSchema,
    NativeTools,
    content_of,
    form_body,
    json_object,
)
from robomem.models.endpoint_transport import POLL_S, Fault, Malformed, Transport
from robomem.records.chat import Deadline, Prompt, Tool, ToolCall
from robomem.records.errors import EndpointFailure

T = TypeVar("T")

ATTEMPTS = 3
_MOST_TOKENS = 1024
_PROBE_TOKENS = 256
_CHECK_PATIENCE = Deadline(60.0)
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
#: How servers refuse a feature. llama.cpp uses 500 for tools that its template lacks.
_UNSUPPORTED = (400, 422, 500, 501)


class Endpoint:
    """A `ChatModel` and a `VisionLanguageModel`. Safe to share between threads.

    After an outage it fails at once for `rest_s`, so that not every question waits for retries.
    """

    def __init__(
        self,
        url: str,
        model: str | None = None,
        key: str | None = None,
        *,
        max_tokens: int = _MOST_TOKENS,
        timeout_s: float = 60.0,
        backoff_s: float = 0.5,
        rest_s: float = 30.0,
    ):
        self._transport = Transport(url, key)
        self._model = model
        self._max_tokens = max_tokens
        self._timeout_s = timeout_s
        self._backoff_s = backoff_s
        self._rest_s = rest_s
        self._form: Form | None = None
        self._outage: tuple[float, str] | None = None
        self._is_reasoning_model = False

    @property
    def name(self) -> str:
        return self._model or "endpoint"

    def close(self) -> None:
        self._transport.close()

    def check(self, deadline: Deadline = _CHECK_PATIENCE) -> str:
        """Try a real request, and say which form works: "tool calls" or "JSON schema"."""
        return self._working_form(_Clock(deadline)).name

    def call_tool(
        self,
        prompt: Prompt,
        tools: Sequence[Tool],
        read: Callable[[ToolCall], T],
        deadline: Deadline,
    ) -> T:
        clock = _Clock(deadline)
        form = self._working_form(clock)
        return self._ask(form.body(prompt, tools), lambda m: read(_offered(form, m, tools)), clock)

    def fill_form(
        self,
        prompt: Prompt,
        schema: dict[str, Any],
        read: Callable[[dict[str, Any]], T],
        deadline: Deadline,
    ) -> T:
        body = form_body(prompt, schema)
        return self._ask(body, lambda m: read(json_object(content_of(m))), _Clock(deadline))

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
        return self._ask(body, content_of, _Clock(deadline or Deadline()))

    def _working_form(self, clock: "_Clock") -> Form:
        if self._form is None:
            self._form = self._retried(lambda _: self._probe(clock), clock)
        return self._form

    def _probe(self, clock: "_Clock") -> Form:
        form: Form = NativeTools()
        try:
            self._try(form, clock)
        except Fault as fault:
            if not isinstance(fault, Malformed) and fault.status not in _UNSUPPORTED:
                raise
            form = JsonSchema()
            self._try(form, clock)
        return form

    def _try(self, form: Form, clock: "_Clock") -> None:
        body = {**form.body(_PROBE, [_PROBE_TOOL]), "max_tokens": _PROBE_TOKENS}
        self._send(body, lambda message: _offered(form, message, [_PROBE_TOOL]), clock)

    def _ask(self, body: dict[str, Any], read: Callable[[Any], T], clock: "_Clock") -> T:
        def attempt(earlier: Fault | None) -> T:
            is_retry = isinstance(earlier, Malformed)
            return self._send(_with_complaint(body, earlier) if is_retry else body, read, clock)

        return self._retried(attempt, clock)

    def _retried(self, attempt: Callable[[Fault | None], T], clock: "_Clock") -> T:
        if (outage := self._outage) and time.monotonic() < outage[0]:
            raise EndpointFailure(outage[1])
        fault = None
        for tried in range(1, ATTEMPTS + 1):
            try:
                return attempt(fault)
            except Fault as new_fault:
                fault = new_fault
            pause_s = max(self._backoff_s * 2 ** (tried - 1), fault.retry_after_s)
            pause_s = 0.0 if isinstance(fault, Malformed) else pause_s
            if tried == ATTEMPTS or not fault.may_pass or pause_s >= clock.left_s:
                break
            clock.sleep(pause_s)
        assert fault is not None
        message = f"the endpoint {fault}"
        # A 500 may be about one request alone, and a time-out about one asker's short deadline.
        is_outage = fault.status in (None, 401, 403, 429, 502, 503, 504)
        if is_outage and not isinstance(fault, Malformed) and clock.left_s > 0:
            self._outage = (time.monotonic() + self._rest_s, message)
        raise EndpointFailure(message)

    def _send(self, body: dict[str, Any], read: Callable[[Any], T], clock: "_Clock") -> T:
        sent = {"model": self._model_name(clock), "max_tokens": self._max_tokens, **body}
        if self._is_reasoning_model:
            # Their hidden thoughts count towards the limit.
            sent["max_completion_tokens"] = sent.pop("max_tokens") + 4 * _MOST_TOKENS
        else:
            sent["temperature"] = 0
        try:
            message = self._transport.complete(sent, clock.timeout_s(self._timeout_s), clock.check)
        except Fault as fault:
            refused = any(name in str(fault) for name in ("max_completion_tokens", "temperature"))
            if fault.status != 400 or not refused or "temperature" not in sent:
                raise
            self._is_reasoning_model = True
            return self._send(body, read, clock)
        try:
            return read(message)
        except ValueError as error:
            raise Malformed(f"gave a malformed reply: {error}") from None

    def _model_name(self, clock: "_Clock") -> str:
        if self._model is None:
            names = self._transport.model_names(clock.timeout_s(self._timeout_s), clock.check)
            if len(names) != 1:
                offer = ", ".join(map(str, names[:5])) or "none"
                raise EndpointFailure(
                    f"ROBOMEM_LLM_MODEL is not set, and the endpoint has: {offer}"
                )
            self._model = names[0]
        return self._model


class _Clock:
    """One call's patience, from when it began."""

    def __init__(self, deadline: Deadline):
        self.check = deadline.check
        self._deadline = time.monotonic() + deadline.seconds

    @property
    def left_s(self) -> float:
        return self._deadline - time.monotonic()

    def timeout_s(self, longest_s: float) -> float:
        if (left_s := self.left_s) <= 0:
            raise Fault("timed out")
        return min(longest_s, left_s)

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.check()
            time.sleep(POLL_S)


def _offered(form: Form, message: Any, tools: Sequence[Tool]) -> ToolCall:
    call, names = form.read(message), [tool.name for tool in tools]
    if call.name not in names:
        raise ValueError(f"it calls a tool other than {', '.join(names)}")
    return call


def _with_complaint(body: dict[str, Any], fault: Fault | None) -> dict[str, Any]:
    """At temperature 0, the same request would get the same reply."""
    *earlier, last = body["messages"]
    if not isinstance(last["content"], str):
        return body
    complaint = f"{last['content']}\n\nYou {fault}. Try again."
    return {**body, "messages": [*earlier, {**last, "content": complaint}]}
