"""What today's servers and reasoning models do, played by a scripted server."""

import json
import re
import sys
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import built, call, chat, function, read, write
from scripted_server import NO_CHOICES, Raw, choice, complaint

from droidcall.core.syntax.replies import after_reasoning, parse_reply
from droidcall.models.inference.exchange import Request
from droidcall.models.inference.options import ModelSpec
from droidcall.models.inference.server import Server, set_retry_after
from droidcall.models.runtimes.runtime import Runtime

DIAL = function("dial", ["number"], number={"type": "string"})
NATIVE = [
    {"id": "c", "type": "function", "function": {"name": "dial", "arguments": '{"number": "1"}'}}
]
CODE = 'dial(number="1")'


def obliging(request):
    return "Done." if request["messages"][-1]["role"] == "tool" else NATIVE


@pytest.fixture
def evaluate(run, serve):
    def evaluate(script, *words, config="chat", status=0):
        source = write("test.jsonl", [chat({"number": "1"}, DIAL, "Dial 1.")])
        evaluate.server = serve(script)
        words = [*evaluate.server.words, "--config", config, "--json", *words]
        return run("evaluate", source, *words, status=status)

    return evaluate


@pytest.mark.parametrize(
    ("response", "mistake", "advice"),
    [
        (choice("length", content=None, reasoning_content="Hm"), "cut-off", "Raise --max-tokens"),
        (choice("length", content="<think>Hm"), "cut-off", "Raise --max-tokens"),
        (complaint("The output limit was reached. Raise max_tokens."), "cut-off", "Raise --max"),
        (complaint("max completion tokens reached before valid JSON"), "cut-off", "Raise --max"),
        (complaint("Generation hit the token limit."), "cut-off", "Raise --max-tokens"),
        (choice("content_filter", content=""), "refused", "refused 1"),
        (choice(content=None, refusal="No."), "refused", "refused 1"),
        (complaint("Filtered.", code="content_filter"), "refused", "refused 1"),
    ],
)
def test_a_stopped_reply_is_counted_as_that(evaluate, response, mistake, advice):
    for _ in ("asked", "resumed"):
        done = evaluate(lambda _: response)
        assert (done.json()["by_mistake"], advice in done.err) == ({mistake: 1}, True)


def test_a_call_counts_only_if_its_own_reply_was_not_cut_off(evaluate):
    result = evaluate(lambda _: choice("length", content=CODE), config="code").json()
    assert (result["by_mistake"], result["cut_off"]) == ({"cut-off": 1}, 1)

    def script(request):
        return NATIVE if len(request["messages"]) == 1 else choice("length", content="I have")

    result = evaluate(script).json()
    assert (result["accuracy"], result["cut_off"]) == (1, 1)


@pytest.mark.parametrize("command", [["generate", "--out", "rows.jsonl"], ["annotate"]])
def test_generate_and_annotate_name_the_token_limit(run, serve, command):
    server = serve(lambda _: choice("length", content="<think>Hm"))
    words = [*command, write("api.jsonl", [DIAL]), *server.words, "--max-tokens", "77"]
    assert "token limit (77)" in run(*words, status=2 * (command == ["annotate"])).err
    assert server.requests[0]["max_tokens"] == 77


def test_a_server_that_wants_a_field_says_how_and_gets_it(evaluate):
    def script(request):
        is_set = request.get("reasoning_effort") == "none"
        return obliging(request) if is_set else complaint("Tools need reasoning_effort 'none'.")

    assert "--request-field reasoning_effort=none" in evaluate(script, status=2).err
    assert "objects to" in evaluate(script, "--request-field", "reasoning_effort=low", status=2).err
    fields = ["--request-field", "reasoning_effort=none", "--request-field", 'extra={"a": 1}']
    assert evaluate(script, *fields).json()["accuracy"] == 1
    assert evaluate.server.requests[0]["extra"] == {"a": 1}


def test_reasoning_is_sent_back_and_not_scored(evaluate):
    thought = 'Or dial(number="2")?'

    def script(request):
        if len(request["messages"]) == 1:
            return choice("tool_calls", tool_calls=NATIVE, reasoning_content=thought)
        is_back = request["messages"][1].get("reasoning_content") == thought
        return "Done." if is_back else complaint("Missing reasoning_content.")

    result = evaluate(script).json()
    assert (result["accuracy"], result["endings"]) == (1, {"answer": 1})


@pytest.mark.parametrize("refused", [None, "max_tokens", "max_completion_tokens"])
def test_the_token_limit_reaches_every_server(evaluate, refused):
    def script(request):
        return complaint(f"Unknown: {refused}") if refused in request else obliging(request)

    assert evaluate(script, "--max-tokens", "33").json()["accuracy"] == 1
    limits = {k: v for k, v in evaluate.server.requests[-1].items() if k.startswith("max_")}
    assert limits == dict.fromkeys({"max_tokens", "max_completion_tokens"} - {refused}, 33)


@pytest.mark.parametrize("texts", [["bad", "good"], ["long", "good"], ["good", "odd", "good"]])
def test_one_bad_request_costs_the_others_no_field(serve, texts):
    def script(request):
        text = request["messages"][0]["content"]
        if text == "bad" or (text == "odd" and "response_format" in request):
            return complaint("No good.")
        return complaint("Stopped: max_tokens was reached.") if text == "long" else "{}"

    scripted = serve(script)
    server = Server(ModelSpec("m", base_url=scripted.url, concurrency=1))
    requests = [
        Request([{"role": "user", "content": text}], schema={"type": "object"}) for text in texts
    ]
    assert dict(server.complete(requests))[len(texts) - 1].text == "{}"
    assert scripted.requests[-1].keys() == scripted.requests[0].keys()


def test_a_server_that_templates_a_rendered_prompt_is_refused(evaluate):
    ollama = Raw({"choices": [{"text": "Hi"}], "system_fingerprint": "fp_ollama"})
    assert "template again" in evaluate(lambda _: ollama, config="functiongemma", status=2).err


def test_new_call_ids_suit_mistral(evaluate):
    def script(request):
        ids = [turn["tool_call_id"] for turn in request["messages"] if turn["role"] == "tool"]
        if not all(re.fullmatch("[A-Za-z0-9]{9}", id) for id in ids):
            return complaint("A call id must be 9 letters or digits.")
        return "Done." if ids else '[TOOL_CALLS]dial[ARGS]{"number": "1"}'

    assert evaluate(script).json()["endings"] == {"answer": 1}
    ids = re.findall(r'"(?:tool_call_)?id": "([^"]*)"', json.dumps(built("sample", "openai")))
    assert {(len(id), id.isalnum()) for id in ids} == {(9, True)}


def test_a_200_without_a_reply_is_asked_again(evaluate):
    responses = iter([NO_CHOICES, CODE])
    result = evaluate(lambda _: next(responses), config="code").json()
    assert (result["accuracy"], len(evaluate.server.requests)) == (1, 2)


@pytest.mark.parametrize(
    "bodies", [[{}], [{"choices": []}, "Busy", None], [None], [None, None, {}]]
)
def test_a_failing_server_gets_only_the_retries_that_are_allowed(serve, bodies):
    at_once = {"Retry-After-Ms": "1"}
    responses = cycle(Raw(body, 500 if body is None else 200, at_once) for body in bodies)
    server = serve(lambda _: next(responses))
    backend = Server(ModelSpec("m", base_url=server.url, retries=2))
    ((_, reply),) = backend.complete([Request([{"role": "user", "content": "Hi"}])])
    assert reply.error and len(server.requests) == 3


def test_the_hubs_wait_is_heeded(evaluate):
    response = SimpleNamespace(status_code=429, headers={"RateLimit": '"api";r=0;t=55'})
    set_retry_after(response)
    assert response.headers["Retry-After"] == "55"
    limited = iter([Raw({}, 429, {"RateLimit": '"api";r=0;t=1'})])
    assert (
        evaluate(lambda request: next(limited, None) or obliging(request)).json()["accuracy"] == 1
    )


@pytest.mark.parametrize(
    "form",
    [
        "<think>{}</think>{}",
        "{}\n</think>\n\n{}",
        "[THINK]{}[/THINK]{}",
        "<|channel>thought\n{}<channel|>{}",
        "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}",
        "analysis{}assistantfinal{}",
    ],
)
def test_reasoning_is_never_a_call(form):
    parameters = {"dial": {}}
    assert parse_reply(form.format(CODE, "Whom?"), "auto", parameters) == []
    calls = parse_reply(form.format('dial(number="2")', CODE), "auto", parameters)
    assert [parsed.arguments for parsed in calls] == [{"number": "1"}]


def test_a_closing_tag_within_a_value_is_text():
    reply = json.dumps([call("note", text="a </think> b")])
    assert after_reasoning(reply) == reply


def test_the_syntaxes_and_the_growth_files(run, shared):
    faults = shared.parent / "faults"
    run("score", faults / "scoring/other_syntaxes.jsonl", "--fail-file", "fail.jsonl")
    assert [row["id"].partition("/")[2] for row in read("fail.jsonl")] == ["nocall"] * 4
    for name, accuracy in [
        ("scoring/think_prefilled", 1),
        ("growth/scoreok250", 1),
        ("growth/scoreok1100", 1),
        ("growth/score100", 0),
    ]:
        assert run("score", faults / f"{name}.jsonl", "--json").json()["accuracy"] == accuracy
    assert not Path("runs").exists()


TELLTALE = """
import json, os, sys
from http.server import BaseHTTPRequestHandler, HTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = f"{self.headers['Authorization']}, {os.environ.get('OPENAI_API_KEY')}"
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": seen}}]}).encode())

    do_POST = do_GET

HTTPServer(("127.0.0.1", int(sys.argv[-1])), Handler).serve_forever()
"""


def test_a_runtime_gets_no_key_and_goes_through_no_proxy(monkeypatch, serve):
    class Telltale(Runtime):
        health_route = "/"
        find_tools = convert = check_prompt = None

        def command(self, *_):
            return [sys.executable, "-c", TELLTALE]

    proxy = serve(lambda _: "proxied")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    with Telltale(Path("model")) as runtime:
        ((_, reply),) = runtime.complete([Request([{"role": "user", "content": "Hi"}])])
    assert (reply.text, proxy.requests) == ("Bearer unused, None", [])


def test_geminis_signature_goes_back_with_its_call(evaluate):
    signed = {"extra_content": {"google": {"thought_signature": "abc"}}}

    def script(request):
        if len(request["messages"]) == 1:
            return [NATIVE[0] | signed]
        is_signed = signed.items() <= request["messages"][1]["tool_calls"][0].items()
        return "Done." if is_signed else complaint("A call is missing its thought_signature.")

    assert evaluate(script).json()["endings"] == {"answer": 1}


@pytest.mark.parametrize(
    ("status", "error", "advice"),
    [
        (403, {"message": "The project has no access to this model."}, "may use this model"),
        (429, {"message": "The quota is used up.", "code": "insufficient_quota"}, "Add credit"),
        (402, {"message": "Insufficient Balance"}, "Add credit"),
    ],
)
def test_a_refusal_that_will_not_pass_shows_its_cause_and_is_not_retried(
    evaluate, status, error, advice
):
    printed = evaluate(lambda _: Raw({"error": error}, status), status=2).err
    assert error["message"] in printed and advice in printed and "API key" not in printed
    assert len(evaluate.server.requests) == 1


@pytest.mark.parametrize(
    ("characters", "tokens", "is_cut"),
    [(18_000, 4096, True), (9000, 2050, True), (30_000, 3000, True), (12_000, 3000, False)],
)
def test_a_prompt_that_ollama_cut_is_reported(serve, caplog, characters, tokens, is_cut):
    body = choice(content="Hi.").body | {"system_fingerprint": "fp_ollama"}
    server = serve(lambda _: Raw(body | {"usage": {"prompt_tokens": tokens}}))
    request = Request([{"role": "user", "content": "a" * characters}])
    list(Server(ModelSpec("m", base_url=server.url, concurrency=1)).complete([request] * 2))
    assert caplog.text.count("OLLAMA_CONTEXT_LENGTH") == is_cut
