"""`droidcall check`: what a model would see of each row, as it stands in the file."""

import json
import re
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any

from droidcall.audit.report import describe_problems
from droidcall.core.conversation import strings_in
from droidcall.core.errors import Problem, RowError, clip
from droidcall.core.jsontext import Object, try_loads
from droidcall.core.options import ChatTemplate, Option, command
from droidcall.core.reports import Report
from droidcall.core.syntax.tags import split_thought
from droidcall.core.tokenizers import load_tokenizer, render
from droidcall.dataset.rows import corrected_records
from droidcall.reading.catalog import Catalog, catalog_for
from droidcall.reading.catalogs.tools import read_tools
from droidcall.reading.conversations import read_record
from droidcall.reading.files.records import Record
from droidcall.reading.options import OneSource, SourceOptions
from droidcall.reading.shapes import unwrap_raw
from droidcall.reading.shapes.transcript import as_objects

# docs/audit.md explains each code, and a test checks that it has them all.
CODES = """
lost-text lost-call lost-tool lost-parameter mangled-type leaked-none mangled-time double-encoded
double-bos template-error too-long not-renderable
""".split()
_REBUILD = "`droidcall export --config chat` repairs it."
_NO_TOOLS = "Use a template with tool support, or a config such as `code_short` that needs none."
# Python's None as an argument's value: `{body:None,` or `(body=None)`.
_BARE_NONE = re.compile(r"[:=]\s?None[,})]")
# A list of types that Gemma's template prints as Python: `type:<escape>['STRING', 'NULL']`.
_MANGLED_TYPE = re.compile(r"type:<[^>]+>\['")
# A tool's name and body in Gemma's templates: `declaration:dial{…}<end_function_declaration>`.
_DECLARATION = re.compile(r"(?s)declaration:([^{]+)(.*?)(?:<end_function_declaration>|<tool\|>)")
_REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
_KEEP_REASONING = (
    "Train with `droidcall train`, which learns each turn's reasoning under any template, or use a "
    "template that keeps it."
)


@dataclass(frozen=True)
class CheckOptions(SourceOptions):
    """The arguments of `check`."""

    source: OneSource
    tokenizer: Annotated[str | Path, Option("A Hub id or a folder.")]
    _: KW_ONLY
    chat_template: ChatTemplate = None
    max_length: Annotated[int | None, Option("Report the rows with more tokens.", lowest=1)] = None


@command(CheckOptions)
def check(options: CheckOptions) -> Report:
    """Find what a chat template would drop or mangle, and return the `problems` and `tokens`.

    Example:
        >>> check("chat.jsonl", "Qwen/Qwen3-0.6B").ok  # doctest: +SKIP
        True
    """
    source = options.open(options.source)
    tokenizer = load_tokenizer(options.tokenizer, options.chat_template)
    problems, lengths, rows = [], [], 0
    catalog = catalog_for(source, options.catalog)
    for number, _, _, record in corrected_records(source, catalog):
        if record.error and record.error.code == "dropped":
            continue
        row_problems, length = _check_record(record, catalog, tokenizer)
        if options.max_length and length > options.max_length:
            excess = length - options.max_length
            message = f"{length} tokens: the last {excess} would be cut. Raise the limit."
            row_problems.append(Problem("too-long", message))
        for problem in row_problems:
            problems.append({"row": number, "code": problem.code, "message": problem.message})
        if length:
            lengths.append(length)
        rows += 1
    if not rows:
        raise source.no_rows_error()

    tokens = _length_statistics(sorted(lengths))
    lines = [f"{rows:,} rows"]
    if tokens:
        lines.append(
            "Tokens: min {min:,}, median {median:,}, 95th percentile {p95:,}, max {max:,}. Rows "
            "past TRL's default limit of 1,024: {rows_over_1024:,}.".format(**tokens)
        )
    lines += describe_problems(problems)
    return Report({"rows": rows, "tokens": tokens, "problems": problems}, lines, ok=not problems)


def _length_statistics(lengths: list[int]) -> Object:
    if not lengths:
        return {}
    return {
        "min": lengths[0],
        "median": lengths[len(lengths) // 2],
        "p95": lengths[len(lengths) * 95 // 100],
        "max": lengths[-1],
        "rows_over_1024": sum(length > 1024 for length in lengths),  # TRL's default limit
    }


def _check_record(record: Record, catalog: Catalog, tokenizer: Any) -> tuple[list[Problem], int]:
    """A row's first problem of each code, and its number of tokens."""
    try:
        row = unwrap_raw(record.parsed())
        row = row if isinstance(row, dict) else {}
        parts = [row[key] for key in ("prompt", "completion", "text") if row.get(key) is not None]
        if row.get("messages"):
            is_text, parts = False, [row["messages"]]
        else:
            is_text = bool(parts) and all(type(part) is str for part in parts)
        text, problems = ("".join(parts), []) if is_text else _render_row(row, parts, tokenizer)
    except RowError as error:
        return [Problem(error.code, error.message)], 0
    problems += _unrepaired_damage(record, catalog, text, is_text)
    # As TRL does: a template writes its own special tokens, and plain text gets the tokenizer's.
    tokens = tokenizer(text, add_special_tokens=is_text, verbose=False)["input_ids"]
    if tokens[:2] == [tokenizer.bos_token_id] * 2:
        message = f"{tokenizer.bos_token} comes twice. Remove it from the start of the text."
        problems.append(Problem("double-bos", message))
    return _one_of_each_code(problems), len(tokens)


def _one_of_each_code(problems: list[Problem]) -> list[Problem]:
    first: dict[str, Problem] = {}
    for problem in problems:
        first.setdefault(problem.code, problem)
    return list(first.values())


def _render_row(row: Object, parts: list[Any], tokenizer: Any) -> tuple[str, list[Problem]]:
    """The messages in `parts` as the chat template prints them, and what it lost."""
    messages = [message for part in parts for message in as_objects(part, "messages")]
    if not messages:
        raise RowError("not-renderable", f"The row has no `messages`. {_REBUILD}")
    tools = as_objects(row.get("tools") or [], "tools")
    rendered = render(tokenizer, messages, tools)
    problems = check_rendering(rendered, messages, tools)
    # Beside a `completion`, the turns of the `prompt` are not learned, and need no reasoning.
    first_learned = len(as_objects(parts[0], "messages")) if len(parts) > 1 else 0
    problems += _lost_reasoning(messages, first_learned, tools, tokenizer)
    if not any(problem.code == "lost-tool" for problem in problems):
        problems += _lost_parameters(rendered, tools)
    return rendered, problems


def take_thought(message: Object) -> tuple[str, Object]:
    """An assistant's reasoning, from a leading `<think>` or a field, and the message without it."""
    rest = {key: value for key, value in message.items() if key not in _REASONING_KEYS}
    thoughts = [message.get(key) for key in _REASONING_KEYS]
    if isinstance(content := message.get("content"), str):
        inline_thought, rest["content"] = split_thought(content)
        thoughts.append(inline_thought)
    texts = [thought.strip() for thought in thoughts if isinstance(thought, str)]
    return next(filter(None, texts), ""), rest


def _lost_reasoning(
    messages: list[Object], first_learned: int, tools: list[Object], tokenizer: Any
) -> Iterator[Problem]:
    """The thoughts that the template deletes. Each gets a mark, as its words may recur."""
    marked, thoughts_by_mark = list(messages), {}
    for index, message in enumerate(messages[first_learned:], first_learned):
        is_learned = message.get("role") == "assistant" and message.get("weight") != 0
        if is_learned and (thought := take_thought(message)[0]):
            mark = f"(the thought of message {index})"
            thoughts_by_mark[mark] = thought
            marked[index] = _with_mark(message, mark)
    rendered = render(tokenizer, marked, tools) if thoughts_by_mark else ""
    for mark, thought in thoughts_by_mark.items():
        if mark not in rendered:
            cause = f"The template drops the reasoning {clip(thought, 100)}."
            yield Problem("lost-text", f"{cause} {_KEEP_REASONING}")


def _with_mark(message: Object, mark: str) -> Object:
    """The message with a mark at the end of its reasoning."""
    marked = {key: f"{message[key]}{mark}" for key in _REASONING_KEYS if message.get(key)}
    if isinstance(content := message.get("content"), str):
        marked["content"] = content.replace("</think>", f"{mark}</think>", 1)
    return message | marked


def _forms(text: str) -> Iterator[str]:
    """A text as templates print it: bare, within JSON, or within Python's repr."""
    yield text.strip()
    yield json.dumps(text, ensure_ascii=False)[1:-1]
    yield json.dumps(text)[1:-1]
    yield repr(text)[1:-1]


def _end_of(text: str, rendered: str, start: int = 0) -> int:
    """Where `text` ends in the rendering, or -1 if it is not there."""
    for form in _forms(text):
        if (position := rendered.find(form, start)) >= 0:
            return position + len(form)
    return -1


def _shows(rendered: str, text: str) -> bool:
    return _end_of(text, rendered) >= 0


def _function_of(item: Object) -> Object:
    """A tool or a call without OpenAI's wrapper, `{"type": "function", "function": …}`."""
    return item["function"] if isinstance(item.get("function"), dict) else item


def check_rendering(rendered: str, messages: list[Object], tools: list[Any]) -> list[Problem]:
    """Find the texts, calls and tools that a chat template dropped or encoded twice."""
    problems = []
    cursor = 0  # calls are looked for after their request, past the tools that share their names
    for message in messages:
        role, content = message.get("role"), message.get("content")
        parts = content if isinstance(content, list) else [{"text": content}]
        for part in parts:
            if not (isinstance(part, dict) and isinstance(text := part.get("text"), str)):
                continue
            if role == "assistant":  # templates reformat reasoning, so it is looked for apart
                _, text = split_thought(text)
            end = _end_of(text, rendered, 0 if role in ("system", "developer") else cursor)
            if end < 0:
                problems.append(_lost_text(str(role), text))
            elif role == "user":
                cursor = end
        for call in map(_function_of, as_objects(message.get("tool_calls") or [], "tool_calls")):
            end = _end_of(str(call.get("name")), rendered, cursor)
            problems += _check_call(rendered[cursor:] if end >= 0 else "", call)
            cursor = max(cursor, end)
    for tool in map(_function_of, tools):
        if not all(_shows(rendered, str(tool.get(key) or "")) for key in ("name", "description")):
            cause = f"The template does not show the tool {clip(tool.get('name'))}. {_NO_TOOLS}"
            problems.append(Problem("lost-tool", cause))
    return problems


def _lost_parameters(rendered: str, declarations: list[Object]) -> Iterator[Problem]:
    """Parameters that are not in their tool's declaration, and types that came out as Python."""
    try:
        tools = read_tools(declarations, set())
    except RowError:
        return
    blocks = dict(_DECLARATION.findall(rendered))
    for tool in tools:
        block = blocks.get(tool.name)
        for name, schema in tool.properties.items():
            if block is None:
                is_lost, is_mangled = not _shows(rendered, name), False
            else:
                is_lost = not re.search(rf"[{{,]{re.escape(name)}:\{{", block)  # `,number:{`
                lacks_enum = bool(schema.get("enum")) and "enum:" not in block
                is_mangled = lacks_enum or bool(_MANGLED_TYPE.search(block))
            if is_lost:
                message = f"The template drops {tool.name}'s parameter {clip(name)}. Rename it."
                yield Problem("lost-parameter", message)
            elif is_mangled:
                message = (
                    f"The template mangles a type or an enum of {tool.name}. Give each parameter "
                    "one type, and only strings an enum."
                )
                yield Problem("mangled-type", message)


def _lost_text(role: str, text: str) -> Problem:
    fixes = {
        "developer": "Rename the role to `system`, as `droidcall export --config chat` does.",
        "system": "Move it into the first user turn, as `droidcall train` does.",
        "tool": _NO_TOOLS,
    }
    fix = fixes.get(role, "Use the `chat` config, or a template that knows this role and place.")
    return Problem("lost-text", f"The template drops the {role} text {clip(text, 100)}. {fix}")


def _check_call(rendered: str, call: Object) -> list[Problem]:
    arguments, name = call.get("arguments"), clip(call.get("name"))
    if isinstance(arguments, str):
        quoted = (json.dumps(arguments), json.dumps(arguments, ensure_ascii=False))
        if any(form in rendered for form in quoted):
            message = f"The arguments of {name} come out as a quoted string. {_REBUILD}"
            return [Problem("double-encoded", message)]
        arguments = try_loads(arguments)
    if not rendered or not all(_shows(rendered, text) for text in strings_in(arguments)):
        return [Problem("lost-call", f"The template does not show all of {name}. {_NO_TOOLS}")]
    return []


def _unrepaired_damage(
    record: Record, catalog: Catalog, rendered: str, is_text: bool
) -> list[Problem]:
    """Null padding and mangled times, which a build would repair and a trainer would not."""
    try:
        repairs = read_record(record, "train", catalog).repairs
    except RowError:
        repairs = {"null-arguments"} if is_text and _BARE_NONE.search(rendered) else set()
    problems = []
    if repairs & {"null-arguments", "null-properties"} and re.search("None|null", rendered):
        message = f"The model would learn null padding as None or null. {_REBUILD}"
        problems.append(Problem("leaked-none", message))
    if "times" in repairs:
        message = f"The model would learn a time that is not YYYY-MM-DDTHH:MM:SS. {_REBUILD}"
        problems.append(Problem("mangled-time", message))
    return problems
