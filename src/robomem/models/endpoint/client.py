"""The client for a model on an OpenAI-compatible server, such as Ollama, vLLM or llama.cpp."""

import base64
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from robomem.models.endpoint.context_window import (
    DEFAULT_CONTEXT_TOKENS,
    REPLY_TOKENS,
    prompt_tokens,
)
from robomem.models.endpoint.dialect import Dialect
from robomem.models.endpoint.replies import content_of, has_thoughts, json_object
from robomem.models.endpoint.tool_formats import (
    JsonSchema,
    NativeTools,
    ToolFormat,
    structured_output_body,
)
from robomem.models.endpoint.transport import (
    POLL_S,
    MalformedReply,
    RequestError,
    TooLong,
    Transport,
)
from robomem.records.chat import ContextOverflow, Deadline, Prompt, Tool, ToolCall
from robomem.records.errors import EndpointFailure

T = TypeVar("T")

ATTEMPTS = 3
_MAX_TOKENS = 1024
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
    `context_tokens` is the window that a conversation is kept within. A server that states a
    smaller one lowers it.
    """

    def __init__(
        self,
        url: str,
        model: str | None = None,
        key: str | None = None,
        *,
        max_tokens: int = _MAX_TOKENS,
        context_tokens: int = DEFAULT_CONTEXT_TOKENS,
        timeout_s: float = 60.0,
        backoff_s: float = 0.5,
        cooldown_s: float = 30.0,
    ):
        self._transport = Transport(url, key)
        self._model = model
        self._max_tokens = max_tokens
        self._context_tokens = context_tokens
        self._timeout_s = timeout_s
        self._backoff_s = backoff_s
        self._cooldown_s = cooldown_s
        self._tool_format: ToolFormat | None = None
        self._outage: tuple[float, str] | None = None
        self._dialect = Dialect()

    @property
    def name(self) -> str:
        return self._model or "endpoint"

    def close(self) -> None:
        self._transport.close()

    def check(self, deadline: Deadline = _CHECK_DEADLINE) -> str:
        """Send a test request, and return the format that works: "tool calls" or "JSON schema"."""
        return self._supported_format(_CallTimer(deadline)).name

    def spare_tokens(self, prompt: Prompt, tools: Sequence[Tool]) -> int:
        body = (self._tool_format or NativeTools()).body(prompt, tools)
        return self._context_tokens - REPLY_TOKENS - prompt_tokens(body)

    def call_tool(
        self,
        prompt: Prompt,
        tools: Sequence[Tool],
        read: Callable[[ToolCall], T],
        deadline: Deadline,
    ) -> T:
        timer = _CallTimer(deadline)
        usual = self._supported_format(timer)
        needs_schema = False

        def send(tool_format: ToolFormat, earlier: RequestError | None) -> T:
            def read_message(message: Any) -> T:
                nonlocal needs_schema
                try:
                    call = _read_tool_call(tool_format, message, prompt, tools)
                except ValueError:
                    needs_schema = True
                    raise
                return read(call)

            body = _with_error_feedback(tool_format.body(prompt, tools), earlier)
            return self._send(body, read_message, timer)

        def attempt(earlier: RequestError | None) -> T:
            # Ollama ignores `tool_choice`, so its model may reply in prose, and any model may call
            # a tool out of turn. A schema leaves it no such option.
            if needs_schema and isinstance(usual, NativeTools):
                try:
                    return send(JsonSchema(), earlier)
                except RequestError as failure:
                    if failure.status not in _UNSUPPORTED:
                        raise
            return send(usual, earlier)

        return self._with_retries(attempt, timer)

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
        timer = _CallTimer(deadline or Deadline())
        return self._ask({"messages": [message]}, content_of, timer, max_tokens)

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
        def read(message: Any) -> ToolCall:
            return _read_tool_call(tool_format, message, _PROBE, [_PROBE_TOOL])

        self._send(tool_format.body(_PROBE, [_PROBE_TOOL]), read, timer)

    def _ask(
        self,
        body: dict[str, Any],
        read: Callable[[Any], T],
        timer: "_CallTimer",
        max_tokens: int | None = None,
    ) -> T:
        def attempt(earlier: RequestError | None) -> T:
            return self._send(_with_error_feedback(body, earlier), read, timer, max_tokens)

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
        if isinstance(failure, TooLong):
            raise ContextOverflow(message)
        # A 500 may concern only this request, and a time-out only this caller's short deadline.
        # Neither counts as an outage.
        is_outage = failure.status in (None, 401, 403, 429, 502, 503, 504)
        if is_outage and not isinstance(failure, MalformedReply) and timer.left_s > 0:
            self._outage = (time.monotonic() + self._cooldown_s, message)
        raise EndpointFailure(message)

    def _send(
        self,
        body: dict[str, Any],
        read: Callable[[Any], T],
        timer: "_CallTimer",
        max_tokens: int | None = None,
    ) -> T:
        body = {"model": self._model_name(timer), **body}
        while True:
            dialect, choice = self._complete(body, max_tokens or self._max_tokens, timer)
            message = getattr(choice, "message", None)
            if not has_thoughts(message):
                break
            self._dialect = adapted = dialect.after_thoughts()
            # Thoughts count towards the limit. If they used it up, ask again in the new dialect.
            if adapted == dialect or getattr(choice, "finish_reason", None) != "length":
                break
        try:
            return read(message)
        except ValueError as error:
            raise MalformedReply(f"gave a malformed reply: {error}") from None

    def _complete(
        self, body: dict[str, Any], max_tokens: int, timer: "_CallTimer"
    ) -> tuple[Dialect, Any]:
        """Send a request, and again for each refusal that other parameters can avoid."""
        dialect = self._dialect
        limit = dialect.limit(max_tokens)
        while True:
            request, timeout_s = dialect.request(body, limit), timer.timeout_s(self._timeout_s)
            try:
                choice = self._transport.complete(request, timeout_s, timer.check)
            except TooLong as failure:
                stated = failure.context_tokens or self._context_tokens
                self._context_tokens = min(self._context_tokens, stated)
                if limit <= REPLY_TOKENS:
                    raise
                # vLLM refuses a request unless the longest reply that it allows would fit too.
                limit = max(limit // 2, REPLY_TOKENS)
            except RequestError as failure:
                adapted = dialect.after_refusal(request, failure.reason)
                if failure.status not in (400, 422) or adapted == dialect:
                    raise
                dialect, limit = adapted, adapted.limit(max_tokens)
            else:
                # A change is kept only once it has worked, since an error may name a parameter
                # that was not its cause.
                self._dialect = dialect
                return dialect, choice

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


def _read_tool_call(
    tool_format: ToolFormat, message: Any, prompt: Prompt, tools: Sequence[Tool]
) -> ToolCall:
    call = tool_format.read(message, tools)
    names = [tool.name for tool in tools if prompt.allows(tool.name)]
    if call.name not in names:
        raise ValueError(f"it calls a tool other than {', '.join(names)}")
    return call


def _with_error_feedback(body: dict[str, Any], failure: RequestError | None) -> dict[str, Any]:
    """Say what was wrong with a reply, since at temperature 0 a plain retry gets the same one."""
    *earlier, last = body["messages"]
    if not isinstance(failure, MalformedReply) or not isinstance(last["content"], str):
        return body
    feedback = f"{last['content']}\n\nYou {failure}. Try again."
    return {**body, "messages": [*earlier, {**last, "content": feedback}]}
