"""Templates that delete reasoning: `check` says so, and `train` learns it all the same."""

import pytest
from helpers import SMOL, TEMPLATES, TEXT, TOOLS, call, chat, conversation_of, droid, function

from droidcall import check
from droidcall.builders.config import View
from droidcall.builders.options import Context, RowSettings
from droidcall.core.tokenizers import load_tokenizer
from droidcall.models.inference.exchange import Request
from droidcall.models.inference.local import Vocabulary
from droidcall.models.inference.template import Template, grammar_of
from droidcall.models.training.data import examples_of, views_to_learn

pytestmark = pytest.mark.slow

CALL = '<tool_call>{"name": "photo", "arguments": {}}</tool_call>'
ANSWER = "<answer>It is taken.</answer>"
MESSAGES = [
    {"role": "system", "content": "Use the camera."},
    {"role": "user", "content": "Snap."},
    {"role": "assistant", "content": f"<think>I need a photo.</think>\n{CALL}"},
    {"role": "user", "content": "<tool_response>{}</tool_response>"},
    {"role": "assistant", "content": f"<think>It is taken.</think>\n{ANSWER}"},
]
IN_A_FIELD = [
    MESSAGES[1],
    {"role": "assistant", "content": "No.", "reasoning_content": "Too dark."},
]
# What is learned before a thought, and after a reply. The tokenizer's end token is <|im_end|>.
DELETING = {
    "glm4moe": ("\n<think>", "<|im_end|>"),
    "nemotron_3_nano": ("", "<|im_end|>"),
    "deepseek_r1_distill": ("", "<｜end▁of▁sentence｜>"),
}


@pytest.fixture(scope="module")
def template_named():
    tokenizer = load_tokenizer(SMOL)

    def template_named(name):
        tokenizer.chat_template = (TEMPLATES / f"{name}.jinja").read_text(encoding="utf-8")
        return Template(tokenizer)

    return template_named


def prompts_and_labels(messages, template):
    pairs = []
    for example in examples_of(View(messages), template):
        labels = [token for token in example["labels"] if token >= 0]
        pairs.append((example["input_ids"][: -len(labels)], template.tokenizer.decode(labels)))
    return pairs


@pytest.mark.parametrize("name", [*DELETING, "qwen2_5"])
def test_check_reports_the_reasoning_that_would_not_be_learned(name):
    rows = [
        {"messages": MESSAGES},
        {"prompt": MESSAGES[:-1], "completion": MESSAGES[-1:]},
        {"messages": IN_A_FIELD},
    ]
    problems = check(rows, SMOL, chat_template=TEMPLATES / f"{name}.jinja")["problems"]
    lost = {"deepseek_r1_distill": [0, 1, 2], "qwen2_5": [2]}.get(name, [0])
    assert [(problem["row"], problem["code"]) for problem in problems] == [
        (row, "lost-text") for row in lost
    ]
    assert all("`droidcall train`" in problem["message"] for problem in problems)


@pytest.mark.parametrize("name", DELETING)
def test_each_thought_is_learned_after_the_prompt_that_evaluate_sends(template_named, name):
    template, (opening, end) = template_named(name), DELETING[name]
    (first_prompt, first), (second_prompt, second) = prompts_and_labels(MESSAGES, template)
    assert first == f"{opening}I need a photo.</think>\n{CALL}{end}"
    assert second == f"{opening}It is taken.</think>\n{ANSWER}{end}"
    assert template.prompt_tokens(Request(MESSAGES[:2])) == first_prompt
    reply = {"role": "assistant", "content": first.removesuffix(end)}
    assert template.prompt_tokens(Request([*MESSAGES[:2], reply, MESSAGES[3]])) == second_prompt


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("qwen2_5", "<think>Too dark.</think>\nNo."),
        ("deepseek_r1_distill", "Too dark.</think>\nNo."),
        ("qwen3", "<think>\nToo dark.\n</think>\n\nNo."),
        ("gptoss", "<|channel|>analysis<|message|>Too dark."),
    ],
)
def test_reasoning_in_a_field_is_learned(template_named, name, start):
    ((_, labels),) = prompts_and_labels(IN_A_FIELD, template_named(name))
    assert labels.startswith(start)


def test_the_grammar_goes_on_from_a_thought_that_the_prompt_opens(template_named):
    tools = conversation_of(droid(call("photo"), tools=TOOLS[:2])).tools
    request = Request(MESSAGES[:2], grammar=grammar_of("rectified", tools, RowSettings()))
    assert template_named("qwen2_5").reply_grammar(request) == request.grammar
    template = template_named("nemotron_3_nano")
    matcher = Vocabulary(template.tokenizer).matcher(template.reply_grammar(request))
    assert matcher.consume_tokens(template.encode(f"I need a photo.</think>\n{CALL}"))
    assert matcher.is_accepting()


def test_a_row_that_ends_at_its_call_teaches_that_call(template_named):
    row = chat({"city": "Oslo"}, function("get_weather", city=TEXT))
    (view,) = views_to_learn(conversation_of(row), "rectified", Context())
    ((_, labels),) = prompts_and_labels(view.messages, template_named("qwen2_5"))
    thought, _, written = labels.partition("</think>\n")
    assert thought.startswith("<think>") and "get the weather" in thought
    assert written == (
        '<tool_call>{"name": "get_weather", "arguments": {"city": "Oslo"}}</tool_call><|im_end|>'
    )
