"""A backend for OpenAI-compatible servers, through the openai SDK.

The SDK retries timeouts, rate limits and server errors, with back-off. Servers differ in the
optional fields that they take, so a refused request is sent again without the field to blame.
"""

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from math import exp
from typing import Any

from droidcall.builders.configs.openai import wire_messages
from droidcall.core.errors import DroidCallError, rate_limit_wait, require
from droidcall.core.jsontext import Object, compact
from droidcall.core.reports import say, warn
from droidcall.models.inference.exchange import Reply, Request
from droidcall.models.inference.options import SERVICES, ModelSpec
from droidcall.scoring.verdict import CUT_OFF, REFUSED, STOP_REASONS

_NO_KEY = "unused"  # the SDK insists on one; local servers take any
_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")
# Fields that servers are known to demand, each with the value that usually satisfies them.
_DEMANDED_FIELDS = {"reasoning_effort": "none", "enable_thinking": "false"}
# Matches "content_filter", "content management policy" and DeepSeek's "content exists risk".
_CONTENT_FILTER = re.compile(
    r"content[_ ](?:filter|policy|management)|invalid_prompt|content exists risk"
)
# Matches "max_tokens or model output limit was reached" and "hit the token limit".
_LIMIT = r"(?:max(?:imum)?[_ ](?:\w+[_ ])?tokens|(?:output|token|length) limit)"
_RAN_OUT = re.compile(
    rf"could(?: not|n't) finish|ran out of tokens|{_LIMIT}[^.]{{0,40}}\b(?:reached|hit|exhausted)\b"
    rf"|\b(?:reach(?:ed|ing)|hit|exhausted|truncated|cut off)\b[^.]{{0,30}}{_LIMIT}"
)
# Matches "Missing required parameter: 'top_k'", and captures the name.
_MISSING_FIELD = re.compile(r"missing required (?:parameter|field)\W+(\w+)", re.IGNORECASE)
_SPENT_QUOTA = "insufficient_quota"
_NO_CHOICES = 590  # a status of our own, among those that the SDK retries
_SMALLEST_CONTEXT = 1024
_MOST_CHARACTERS = 7  # that a token of a whole prompt has on average
_LONGEST_WAIT = 60  # seconds; openai 2 ignores a longer Retry-After


class Server:
    """A backend that asks an OpenAI-compatible server."""

    def __init__(self, model: ModelSpec, is_our_child: bool = False) -> None:
        """A server that we started ourselves gets no key, and is never reached through a proxy."""
        self._sdk = require("openai", "openai")
        self._model = model
        default_url, default_variable = SERVICES[model.backend or "openai"]
        self._key_variable = model.api_key_env or default_variable
        self._key = "" if is_our_child else os.environ.get(self._key_variable, "").strip()
        if not self._key and (model.api_key_env or not model.base_url):
            raise DroidCallError(
                "The API key's environment variable is not set. " + self._key_fix()
            )
        self._client = self._sdk.OpenAI(
            base_url=model.base_url or default_url,
            api_key=self._key or _NO_KEY,
            timeout=model.timeout,
            max_retries=model.retries,
            http_client=self._sdk.DefaultHttpxClient(
                event_hooks={"response": [set_retry_after, _retry_no_spent_quota, _retry_empty]},
                trust_env=not is_our_child,
            ),
        )
        self._refused_fields: set[str] = set()
        self._accepted_fields: set[str] = set()
        self._has_answered = self._has_cut_a_prompt = False

    def _key_fix(self) -> str:
        # The name given with --api-key-env is not repeated: people paste the key itself there.
        if self._model.api_key_env:
            return "Set the one that --api-key-env names."
        return f"Set {self._key_variable}."

    def complete(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        """Each request's index and reply, as they arrive."""
        pool = ThreadPoolExecutor(self._model.concurrency)
        try:
            futures = {
                pool.submit(self._ask, request): index for index, request in enumerate(requests)
            }
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _ask(self, request: Request) -> Reply:
        try:
            response = self._send(request)
        except self._sdk.OpenAIError as error:
            return self._failed(error, request)
        self._has_answered = True
        return _reply_in(response)

    def _optional_fields(self, request: Request, without: Collection[str]) -> Object:
        fields: Object = {"temperature": request.temperature, "seed": request.seed}
        # Some servers heed only one of the two limits, and some refuse one.
        fields["max_tokens"] = request.max_tokens
        if request.text is None:
            fields["max_completion_tokens"] = request.max_tokens
        if request.stop:
            fields["stop"] = list(request.stop)
        if request.schema:
            json_schema = {"name": "reply", "schema": request.schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": json_schema}
        left_out = {*self._refused_fields, *without, *(self._model.request_fields or ())}
        return {name: value for name, value in fields.items() if name not in left_out}

    def _send(self, request: Request, without: Collection[str] = ()) -> Any:
        optional_fields = self._optional_fields(request, without)
        user_fields = self._model.request_fields or {}
        fields = dict(optional_fields)
        if not {*fields, *user_fields} & {"max_tokens", "max_completion_tokens"}:
            fields["max_tokens"] = request.max_tokens  # never ask without a limit
        if request.text is not None:
            create = self._client.completions.create
            fields["prompt"] = request.text
        else:
            create = self._client.chat.completions.create
            fields["messages"] = [
                {key: value for key, value in message.items() if key != "weight"}
                for message in wire_messages(request.messages)
            ]
            if request.tools:
                fields["tools"] = request.tools
        extra_body = {**user_fields, "grammar": request.grammar} if request.grammar else user_fields
        try:
            response = create(model=self._model.name, extra_body=extra_body, **fields)
        except (self._sdk.BadRequestError, self._sdk.UnprocessableEntityError) as error:
            if _stop_reason(error):
                raise
            if advice := _advice_on(str(error), request, user_fields):
                raise DroidCallError(f"{self._cause(error)}\n{advice}") from None
            refused_field = _blamed_field(str(error), optional_fields)
            if refused_field is None:
                raise
            response = self._send(request, [*without, refused_field])
            self._note_refusal(refused_field)
            return response
        self._accepted_fields.update(optional_fields)
        if request.text is not None and getattr(response, "system_fingerprint", "") == "fp_ollama":
            raise DroidCallError(
                "Ollama applies the chat template again to a prompt that is already rendered, so "
                "the score would be wrong. Serve the model with llama-server, or use --config chat."
            )
        if not self._has_cut_a_prompt and _was_prompt_cut(response, request):
            self._has_cut_a_prompt = True
            warn(
                f"Ollama read only {response.usage.prompt_tokens:,} tokens of a prompt, so it has "
                "probably cut the rest, and its replies can't be trusted. Start it with a larger "
                "OLLAMA_CONTEXT_LENGTH, and run this again with another --out."
            )
        return response

    def _note_refusal(self, field: str) -> None:
        """A request passed without this field. Drop it for good, unless others passed with it."""
        if field in self._accepted_fields:
            say(f"note: the server refused `{field}` in one request, which went without it.")
        elif field not in self._refused_fields:
            say(f"note: the server refuses `{field}`, so requests go without it.")
            self._refused_fields.add(field)

    def _cause(self, error: Exception) -> str:
        """The start of an error's message, without the API key."""
        return str(error).replace(self._key or _NO_KEY, "[key]")[:300]

    def _failed(self, error: Exception, request: Request) -> Reply:
        """The reply that records an error. Raises instead if every request would fail alike."""
        cause, status = self._cause(error), getattr(error, "status_code", None)
        if status in (400, 422) and (stopped := _stop_reason(error)):
            return Reply(stopped=stopped)
        if status == _NO_CHOICES:
            self._has_answered = True
            return Reply(error="The server's answer had no choices.")
        if status == 401:  # its message may quote a part of the key
            raise DroidCallError(f"The server refused the API key ({status}). {self._key_fix()}")
        if status == 403:
            raise DroidCallError(f"{cause}\nCheck that your key and region may use this model.")
        if status == 402 or (status == 429 and _SPENT_QUOTA in str(getattr(error, "body", ""))):
            raise DroidCallError(f"{cause}\nAdd credit to the account. A rerun goes on.")
        if status == 404:
            route = "/chat/completions" if request.text is None else "/completions"
            raise DroidCallError(f"{cause}\nCheck the model's name, and that the URL has {route}.")
        if type(error) is self._sdk.APIConnectionError and not self._has_answered:
            raise DroidCallError("Could not connect to the server. Check --base-url.")
        return Reply(error=f"{type(error).__name__}: {cause}")


def set_retry_after(response: Any) -> None:
    """Copy the wait from the Hub's RateLimit header to Retry-After, where the SDK reads it."""
    if wait := rate_limit_wait(response):
        response.headers.setdefault("Retry-After", str(min(wait, _LONGEST_WAIT)))


def _retry_no_spent_quota(response: Any) -> None:
    """OpenAI answers 429 both for a rate limit, which passes, and for an empty account."""
    if response.status_code == 429 and _SPENT_QUOTA.encode() in response.read():
        response.headers["x-should-retry"] = "false"


def _retry_empty(response: Any) -> None:
    """An overloaded gateway may send a 200 without a reply, and the SDK never retries a 200."""
    with suppress(ValueError, AttributeError):  # the body is no JSON object
        if not response.is_success or json.loads(response.read()).get("choices"):
            return
    response.status_code = _NO_CHOICES


def _was_prompt_cut(response: Any, request: Request) -> bool:
    """Whether the tokens that Ollama reports show that it cut the prompt to fit its context."""
    tokens = getattr(getattr(response, "usage", None), "prompt_tokens", None) or 0
    if getattr(response, "system_fingerprint", "") != "fp_ollama" or tokens < _SMALLEST_CONTEXT:
        return False
    characters = len(compact([request.messages, request.tools]))
    # It keeps the whole context or a half, which are multiples of 1,024, or drops whole messages.
    return (tokens + 2) % _SMALLEST_CONTEXT <= 4 or characters > _MOST_CHARACTERS * tokens


def _stop_reason(error: Exception) -> str | None:
    """Why the reply was stopped, if a 400 tells of that and not of a fault in the request."""
    complaint = f"{error} {getattr(error, 'code', '')}".lower()
    if _CONTENT_FILTER.search(complaint):
        return REFUSED
    return CUT_OFF if _RAN_OUT.search(complaint) and "context" not in complaint else None


def _advice_on(complaint: str, request: Request, user_fields: Collection[str]) -> str | None:
    """The fix for a 400, if it is about something that only the user can change."""
    if request.grammar and "grammar" in complaint:
        return "Of servers, only llama-server takes a grammar. Drop --constrain."
    for name in user_fields:
        if name in complaint:
            return f"The server objects to `{name}`. Change or drop that --request-field."
    for name, value in _DEMANDED_FIELDS.items():
        if name in complaint:
            return f"The server asks for `{name}`. Pass --request-field {name}={value}."
    if missing := _MISSING_FIELD.search(complaint):
        return f"Pass it as --request-field {missing[1]}=VALUE."
    return None


def _blamed_field(complaint: str, optional_fields: Collection[str]) -> str | None:
    """The optional field that a 400 is about. If it names none, the schema is the likely cause.

    >>> _blamed_field("Unsupported parameter: 'seed'", ["temperature", "seed"])
    'seed'
    """
    complaint = complaint.lower().replace("json_schema", "response_format")
    if "context" in complaint:  # a prompt that is too long also mentions max_tokens
        return None
    for name in optional_fields:
        if name in complaint:
            return name
    return "response_format" if "response_format" in optional_fields else None


def _reply_in(response: Any) -> Reply:
    """The reply in a chat or text completion, from which a server may leave out any field."""
    choice = response.choices[0]
    message = getattr(choice, "message", None)
    text = getattr(message, "content", None) or getattr(choice, "text", None) or ""
    calls = getattr(message, "tool_calls", None) or []
    usage = getattr(response, "usage", None)
    stopped = STOP_REASONS.get(str(getattr(choice, "finish_reason", None)))
    reasoning = {name: getattr(message, name, None) for name in _REASONING_FIELDS}
    return Reply(
        text=str(text).encode(errors="replace").decode(),  # a lone surrogate can't be saved
        calls=[call.to_dict(warnings=False) for call in calls],
        tokens=getattr(usage, "total_tokens", None) or 0,
        stopped=REFUSED if getattr(message, "refusal", None) else stopped,
        reasoning={name: value for name, value in reasoning.items() if value is not None},
        confidence=_confidence(getattr(choice, "logprobs", None)),
    )


def _confidence(logprobs: Any) -> float | None:
    """The probability of a whole reply, if the server gave the log probability of every token."""
    fields = logprobs.to_dict(warnings=False) if hasattr(logprobs, "to_dict") else {}
    of_chat = [token.get("logprob") for token in fields.get("content") or ()]
    token_logprobs = fields.get("token_logprobs") or of_chat
    if not token_logprobs or None in token_logprobs:
        return None
    return exp(min(sum(token_logprobs), 0))
