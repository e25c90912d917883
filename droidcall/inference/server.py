"""OpenAI-compatible servers, through the openai SDK, which retries with back-off."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

from droidcall.builders.openai import wire_messages
from droidcall.inference.exchange import Reply, Request
from droidcall.inference.options import SERVICES, ModelOptions
from droidcall.support.errors import DroidCallError, require
from droidcall.support.jsontext import Object
from droidcall.support.progress import say

_NO_KEY = "unused"  # the SDK insists on one; local servers take any


class Server:
    """A backend that asks an OpenAI-compatible server."""

    def __init__(self, model: ModelOptions) -> None:
        self._sdk = require("openai", "openai")
        self._model = model
        usual_url, usual_variable = SERVICES[model.backend or "openai"]
        self._variable = model.api_key_env or usual_variable
        self._key = os.environ.get(self._variable, "").strip()
        if not self._key and (model.api_key_env or not model.base_url):
            raise DroidCallError(
                "The API key's environment variable is not set. " + self._key_fix()
            )
        self._client = self._sdk.OpenAI(
            base_url=model.base_url or usual_url,
            api_key=self._key or _NO_KEY,
            timeout=model.timeout,
            max_retries=model.retries,
        )
        self._refused: set[str] = set()  # optional fields that this server does not take
        self._has_answered = False

    def _key_fix(self) -> str:
        # The name given with --api-key-env is not repeated: people paste the key itself there.
        name = "the one that --api-key-env names" if self._model.api_key_env else self._variable
        return f"Set {name}."

    def complete(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        """Each request's index and reply, as they arrive."""
        pool = ThreadPoolExecutor(self._model.concurrency)
        try:
            futures = {pool.submit(self._ask, each): index for index, each in enumerate(requests)}
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _ask(self, request: Request) -> Reply:
        for _ in range(self._model.retries + 1):
            try:
                reply = _read(self._send(request))
            except self._sdk.OpenAIError as error:
                return self._failed(error, request)
            except ValueError:
                reply = None
            self._has_answered = True
            if reply is not None:
                return reply
        return Reply(error="The server's answer had no choices.")

    def _send(self, request: Request) -> Any:
        optional: Object = {"temperature": request.temperature, "seed": request.seed}
        optional["max_tokens"] = request.max_tokens
        if request.stop:
            optional["stop"] = list(request.stop)
        if request.schema:
            described = {"name": "reply", "schema": request.schema}
            optional["response_format"] = {"type": "json_schema", "json_schema": described}
        fields = {name: value for name, value in optional.items() if name not in self._refused}
        if "max_tokens" not in fields:  # OpenAI's reasoning models
            fields["max_completion_tokens"] = request.max_tokens
        try:
            if request.text is not None:
                create, fields["prompt"] = self._client.completions.create, request.text
            else:
                create = self._client.chat.completions.create
                fields["messages"] = [
                    {key: value for key, value in message.items() if key != "weight"}
                    for message in wire_messages(request.messages)
                ]
                fields |= {"tools": request.tools} if request.tools else {}
            return create(model=self._model.name, **fields)
        except (self._sdk.BadRequestError, self._sdk.UnprocessableEntityError) as error:
            refused = _blamed(str(error), [name for name in optional if name in fields])
            if refused is None:
                raise
            if refused not in self._refused:
                say(f"note: the server refuses `{refused}`, so requests go without it.")
            self._refused.add(refused)
            return self._send(request)

    def _failed(self, error: Exception, request: Request) -> Reply:
        """A failed reply, unless every other request would fail alike."""
        cause = str(error).replace(self._key or _NO_KEY, "[key]")[:300]
        status = getattr(error, "status_code", None)
        if status in (401, 403):
            raise DroidCallError(f"The server refused the API key ({status}). {self._key_fix()}")
        if status == 404:
            route = "/chat/completions" if request.text is None else "/completions"
            raise DroidCallError(f"{cause}\nCheck the model's name, and that the URL has {route}.")
        if type(error) is self._sdk.APIConnectionError and not self._has_answered:
            raise DroidCallError("Could not connect to the server. Check --base-url.")
        return Reply(error=f"{type(error).__name__}: {cause}")


def _blamed(complaint: str, sent: list[str]) -> str | None:
    """The optional field that a 400 is about, if any."""
    complaint = complaint.lower().replace("json_schema", "response_format")
    if "context" in complaint:  # a prompt that is too long also mentions max_tokens
        return None
    named = next((name for name in sent if name in complaint), None)
    return named or ("response_format" if "response_format" in sent else None)


def _read(response: Any) -> Reply | None:
    choices = getattr(response, "choices", None)
    if not choices:
        return None
    message = getattr(choices[0], "message", None)
    text = getattr(message, "content", None) or getattr(choices[0], "text", None) or ""
    calls = [call.to_dict(warnings=False) for call in getattr(message, "tool_calls", None) or []]
    tokens = getattr(getattr(response, "usage", None), "total_tokens", None)
    return Reply(str(text).encode(errors="replace").decode(), calls, tokens or 0)
