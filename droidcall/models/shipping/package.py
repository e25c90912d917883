"""`droidcall package`: one folder with all that an app needs."""

import shutil
from dataclasses import KW_ONLY, dataclass, replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from droidcall.builders.configs import config_named
from droidcall.core.conversation import ASK, Turn
from droidcall.core.errors import DataError, DroidCallError, require
from droidcall.core.files import (
    refuse_foreign_files,
    replacing_folder,
    sha256_of,
    write_json,
    write_jsonl,
)
from droidcall.core.jsontext import Object
from droidcall.core.options import Option, OptionGroup, command
from droidcall.core.reports import Report, say, warn
from droidcall.core.stored import read_stored
from droidcall.core.times import SAID_TIMES
from droidcall.core.tokenizers import load_tokenizer
from droidcall.dataset.rows import read_valid
from droidcall.models.inference.exchange import Reply, Request
from droidcall.models.inference.options import TrustRemoteCode
from droidcall.models.inference.recipe import (
    PACKAGE_MANIFEST,
    PACKAGE_VERSION,
    RECIPE,
    read_package,
    read_recipe,
    shipped_bytes,
)
from droidcall.models.inference.template import Template
from droidcall.models.runtimes import runtime_named
from droidcall.models.runtimes.gguf import LlamaTagger
from droidcall.models.runtimes.runtime import Conversion, Runtime
from droidcall.models.shipping import client
from droidcall.models.shipping.app import App, blanks_at, fill_blanks, model_in
from droidcall.models.shipping.kotlin_classes import package_name
from droidcall.models.tagger.backend import Encoder, Tagger, TorchEncoder
from droidcall.models.tagger.heads import HEADS_FILE, WEIGHTS_FILE, Heads, has_heads, load_heads
from droidcall.models.tagger.words import tokens_of, words_in
from droidcall.models.training.merge import merge
from droidcall.reading.options import CatalogFile

_README = Path(__file__).with_name("android.md")
_EXAMPLES = 4  # requests that are tried in the runtime
_REPLY_TOKENS = 256
_PRESENT = datetime(2030, 1, 15, 9, 30)  # fixed, so that the same model gives the same files
_BLANKS = blanks_at(_PRESENT)
# The keys of the recipe that a package keeps. The others may hold the user's paths.
_SHIPPED_KEYS = ("format_version", "config", "options", "tools", "system", "tagger")
# llama.cpp lowers the case and drops the accents for any BERT, also for one that keeps them.
_CASES_AND_ACCENTS = "Meet Zoë at the CAFÉ, 7:30pm."
_SURE = 0.7  # rounding the weights does not change a tagger's reply of this confidence
_FORMATS = "droidcall.models.runtimes:RUNTIMES"


@dataclass(frozen=True)
class PackageOptions(OptionGroup):
    """The arguments of `package`."""

    model: Annotated[str | Path, Option("What `train` or `merge` wrote.", "MODEL", words=1)]
    out: Annotated[str | Path, Option("The folder to write.", "DIR")]
    _: KW_ONLY
    format: Annotated[str, Option("The runtime's format.", listed=_FORMATS)] = "gguf"
    quantize: Annotated[
        str | None, Option("For GGUF, Q8_0 (the default), Q4_K_M or F16. LiteRT-LM has int8.")
    ] = None
    examples: Annotated[Any, Option("Its first requests become the examples.", "SOURCE")] = None
    kotlin_package: Annotated[str, Option("The package of the Kotlin client.", "NAME")] = (
        client.OWN_PACKAGE
    )
    catalog: CatalogFile = None
    trust_remote_code: TrustRemoteCode = False


@command(PackageOptions)
def package(options: PackageOptions) -> Report:
    """Convert a trained model for a phone and try it in its runtime, and return the manifest.

    Example:
        >>> package("adapter", "phone")["checks"]["examples"]  # doctest: +SKIP
        4
    """
    folder = Path(options.model)
    if read_package(folder):
        raise DroidCallError(
            f"{folder} is a package already. Name the adapter or the merged model."
        )
    # All that can be refused is refused before the long work.
    app = App.of(folder, options.catalog)
    if app.is_tagger:
        _check_tagger(folder, options.format)
    quantization = _quantization(options.format, options.quantize)
    options = replace(options, quantize=quantization)
    _check_runtime_takes_prompts(app, options.format)
    package_name(options.kotlin_package)
    texts = _example_requests(app, options.examples, options.catalog)

    with (
        replacing_folder(Path(options.out), _check_ours) as out,
        TemporaryDirectory(dir=out.parent) as scratch,
    ):
        model_file = out / f"model.{options.format}"
        write_model = _write_tagger if app.is_tagger else _write_language_model
        facts = write_model(options, app, texts, model_file, Path(scratch))
        _write_for_the_app(out, app, read_recipe(folder) or {})
        files = sorted(filter(Path.is_file, out.rglob("*")))
        manifest: Object = {
            "format_version": PACKAGE_VERSION,
            "format": options.format,
            "quantization": quantization,
            "model": model_file.name,
            "model_bytes": model_file.stat().st_size,
            "config": app.config,
            **facts,
            "files": {path.relative_to(out).as_posix(): sha256_of(path) for path in files},
        }
        write_json(out / PACKAGE_MANIFEST, manifest)
    checks, size = manifest["checks"], shipped_bytes(options.out, manifest)
    line = (
        f"The package ({quantization}, {size / 1e6:.0f} MB) is in {options.out}."
        f" Where the source model made calls, it makes the same ones in {checks['same_calls']} of"
        f" {checks['with_calls']} examples."
    )
    return Report(manifest, [line])


def _write_language_model(
    options: PackageOptions, app: App, texts: list[str], model_file: Path, scratch: Path
) -> Object:
    """Write the files of a model that writes text, and return its part of the manifest."""
    folder, out, quantization = Path(options.model), model_file.parent, str(options.quantize)
    trust_remote_code = options.trust_remote_code
    runtime = runtime_named(options.format)
    is_constrained = config_named(app.config).syntax and not runtime.takes_only_messages
    grammar = app.grammar() if is_constrained else None
    require("openai", "package")
    runtime.find_tools(quantization)

    source_model = model_in(folder, trust_remote_code)
    merged = scratch / "merged" if source_model.adapter else folder
    if source_model.adapter:
        merge(folder, merged, trust_remote_code=trust_remote_code)
    template = Template(load_tokenizer(merged, None, trust_remote_code))
    app = replace(app, special_tokens=template.special_tokens())
    texts = [app.plain(text) for text in texts]
    requests = [app.request([Turn("user", text)], _BLANKS, _REPLY_TOKENS) for text in texts]
    blank_prompt = _blank_prompt(app, template, texts, requests)

    longest_prompt = max(len(template.prompt_tokens(request)) for request in requests)
    context_length = longest_prompt + 2 * _REPLY_TOKENS
    runtime.convert(
        Conversion(merged, model_file, quantization, template.tokenizer, context_length, scratch)
    )

    say("Trying the examples in the source model and in the runtime …")
    by_index = dict(source_model.open().complete(requests))
    source_replies = [by_index[index] for index in range(len(requests))]
    with runtime(model_file) as running:
        _check_tokens(running, template, requests)
        replies = _replies_of(running, requests)
        checks = compare_calls(_calls_in(replies, app), _calls_in(source_replies, app))
        if grammar:  # it could hide a broken model from the check, but the app will use it
            constrained = [replace(request, grammar=grammar) for request in requests]
            replies = _replies_of(running, constrained)

    examples: list[Object] = [
        {
            **_BLANKS,
            "request": text,
            "prompt": template.prompt_text(request),
            "reply": reply.text,
            "prompt_tokens": template.prompt_tokens(request),
            "calls": app.read(reply, _PRESENT)["calls"],
        }
        for text, request, reply in zip(texts, requests, replies, strict=True)
    ]
    write_jsonl(out / "examples.jsonl", examples)
    (out / "prompt.txt").write_bytes(blank_prompt.encode())
    if config_named(app.config).syntax:
        (out / "grammar.gbnf").write_bytes(app.grammar().encode())
    if app.config in client.CONFIGS:
        _write_client(model_file, app, template, options.kotlin_package)
    return {
        "system": app.system,
        "after_a_question": _after_a_question(app, template, blank_prompt),
        "stop": [*requests[0].stop, template.tokenizer.eos_token],
        "bos": template.tokenizer.bos_token,
        # False if the prompt's text has the BOS already, or the model was trained without one.
        "add_bos": examples[0]["prompt_tokens"] != template.encode(examples[0]["prompt"]),
        "special_tokens": list(app.special_tokens),
        "checks": checks | {"tokens": runtime.token_check, "with_grammar": bool(grammar)},
    }


def _write_tagger(
    options: PackageOptions, app: App, texts: list[str], model_file: Path, scratch: Path
) -> Object:
    """Write the files of a tagger, and return its part of the manifest."""
    folder, out, quantization = Path(options.model), model_file.parent, str(options.quantize)
    heads, _ = load_heads(folder)
    LlamaTagger.find_tools(quantization)
    encoder = TorchEncoder(str(folder), options.trust_remote_code)
    LlamaTagger.convert(
        Conversion(folder, model_file, quantization, encoder.tokenizer, heads.tokens.most, scratch)
    )
    head_files = [HEADS_FILE, WEIGHTS_FILE]
    for name in head_files:
        shutil.copyfile(folder / name, out / name)

    say("Trying the examples in the source model and in the runtime …")
    texts = [app.plain(text) for text in texts]
    requests = [app.request([Turn("user", text)], _BLANKS) for text in texts]
    source_replies = [reply for _, reply in Tagger(folder, encoder).complete(requests)]
    with LlamaTagger(model_file) as running:
        _check_words([*texts, _CASES_AND_ACCENTS], heads, encoder, running)
        replies = _replies_of(running, requests)
    checks = compare_tagger_replies(app, replies, source_replies)

    examples = []
    for text, reply in zip(texts, replies, strict=True):
        words = words_in([text], heads.word)
        examples.append(
            {
                **_BLANKS,
                "request": text,
                "reply": reply.text,
                "prompt_tokens": tokens_of(words, encoder.tokenize, heads.tokens)[0],
                "calls": app.read(reply, _PRESENT)["calls"],
            }
        )
    write_jsonl(out / "examples.jsonl", examples)
    files = [model_file, *(out / name for name in head_files)]
    client.write_client(out / "kotlin", app, client.TAGGER_JOINTS, options.kotlin_package, files)
    return {"heads": head_files, "checks": checks | {"tokens": LlamaTagger.token_check}}


def _check_tagger(folder: Path, format: str) -> None:
    if format != "gguf":
        raise DroidCallError(
            f"{folder} is a tagger, which runs only in llama.cpp. Use --format gguf."
        )
    if not has_heads(folder):
        raise DroidCallError(f"The training in {folder} has not ended. Run its command again.")


def _check_words(texts: list[str], heads: Heads, source: Encoder, runtime: Encoder) -> None:
    for word in words_in(texts, heads.word):
        if word.text and runtime.tokenize(word.text) != source.tokenize(word.text):
            raise DataError(
                f"The runtime reads {word.text!r} as other tokens than training did, so nothing "
                "was written. Train a language model, or an encoder that ignores case and accents "
                "and is made for your language."
            )


def compare_tagger_replies(app: App, packaged: list[Reply], source: list[Reply]) -> Object:
    """As `compare_calls`. But any reply that the source model is sure of must be the same."""
    for number, (of_package, of_source) in enumerate(zip(packaged, source, strict=True), 1):
        if of_package.text != of_source.text and (of_source.confidence or 0) >= _SURE:
            raise DataError(
                f"In example {number}, the runtime gave {of_package.text} for {of_source.text}, so "
                "nothing was written. Try a finer --quantize."
            )
    return compare_calls(_calls_in(packaged, app), _calls_in(source, app))


def _quantization(format: str, wanted: str | None) -> str:
    """The wanted quantization as the format spells it, or the format's default."""
    choices = runtime_named(format).quantizations
    for choice in choices:
        if not wanted or wanted.lower() == choice.lower():
            return choice
    raise DroidCallError(f"{format} has no {wanted}. Choose {', '.join(choices)}.")


def _check_runtime_takes_prompts(app: App, format: str) -> None:
    probe = app.request([Turn("user", "…")], _BLANKS)
    if runtime_named(format).takes_only_messages and (probe.text is not None or probe.tools):
        raise DroidCallError(
            f"The server of {format} can't be given `{app.config}` prompts as they were trained, "
            "so the package could not be checked. Use --format gguf, or train on `compact`."
        )


def _example_requests(app: App, source: object, catalog: str | Path | None) -> list[str]:
    """The first requests of a source.

    Without one, the tools' descriptions serve as requests, so that no training row ships unasked.
    """
    if source is None:
        descriptions = [tool.description or tool.name for tool in app.tools[:_EXAMPLES]]
        return [description.splitlines()[0][:200] for description in descriptions]
    return [row.turns[0].text for _, row in read_valid(source, catalog).rows[:_EXAMPLES]]


def _blank_prompt(app: App, template: Template, texts: list[str], requests: list[Request]) -> str:
    """The prompt with blanks such as {{request}}. Filled in, it must give each example's prompt."""
    prompt = template.prompt_text(app.request([Turn("user", "{{request}}")], {}))
    for text, request in zip(texts, requests, strict=True):
        if fill_blanks(prompt, {**_BLANKS, "request": text}) != template.prompt_text(request):
            raise DataError(
                f"The chat template changes the request {text!r}. Pass other --examples."
            )
    return prompt


def _after_a_question(app: App, template: Template, blank_prompt: str) -> str | None:
    """What follows the prompt once the user has answered, if the template only adds to it."""
    question = Turn("assistant", "{{question}}", stated_kind=ASK)
    turns = [Turn("user", "{{request}}"), question, Turn("user", "{{answer}}")]
    longer = template.prompt_text(app.request(turns, {}))
    return longer.removeprefix(blank_prompt) if longer.startswith(blank_prompt) else None


def _check_tokens(runtime: Runtime, template: Template, requests: list[Request]) -> None:
    for number, request in enumerate(requests, 1):
        if difference := runtime.check_prompt(request, template):
            raise DataError(
                f"The runtime reads example {number} {difference}. Nothing was written. Check the "
                "model's chat template."
            )


def _replies_of(runtime: Runtime, requests: list[Request]) -> list[Reply]:
    replies = [reply for _, reply in runtime.complete(requests)]
    for reply in replies:
        if reply.error:
            raise DataError(f"The runtime can't answer with this model: {reply.error}")
    return replies


def _calls_in(replies: list[Reply], app: App) -> list[list[Object]]:
    return [app.read(reply, _PRESENT)["calls"] for reply in replies]


def compare_calls(packaged: list[list[Object]], source: list[list[Object]]) -> Object:
    """Count the examples in which the package calls as the source model does.

    Those in which the source model makes no call are left out, since they would prove nothing.
    """
    pairs = [pair for pair in zip(packaged, source, strict=True) if pair[1]]
    same = sum(package_calls == source_calls for package_calls, source_calls in pairs)
    if not pairs:
        warn(
            "the source model makes no valid call in any example, so no calls were compared. "
            "Train it longer, or give --examples that it has learned."
        )
    elif not same:
        package_calls, source_calls = pairs[0]
        raise DataError(
            "In no example does the runtime call as the source model does, so nothing was "
            f"written. It gave {package_calls} for {source_calls}. "
            "Try a finer --quantize, or --examples that the model has learned."
        )
    elif same < len(pairs):
        warn(f"the calls differ in {len(pairs) - same} of the examples. Evaluate the package.")
    return {"examples": len(source), "with_calls": len(pairs), "same_calls": same}


def _write_for_the_app(folder: Path, app: App, recipe: Object) -> None:
    """Write the files with which an app in any language reads the model's replies."""
    syntax = config_named(app.config).syntax
    tools = [tool.declaration() for tool in app.tools]
    engine = b"(TaggerEngine(" if app.is_tagger else b"(LlamaEngine("
    (folder / "README.md").write_bytes(_README.read_bytes().replace(b"(LlamaEngine(", engine))
    write_json(folder / "tools.json", tools)
    shipped_recipe = {key: recipe[key] for key in _SHIPPED_KEYS if key in recipe}
    write_json(folder / RECIPE, shipped_recipe | {"tools": tools})
    if syntax and syntax.schema:
        write_json(folder / "reply.schema.json", syntax.schema(app.tools))
    if app.is_as_said:
        (folder / SAID_TIMES.name).write_bytes(SAID_TIMES.read_bytes())


def _write_client(model: Path, app: App, template: Template, kotlin_package: str) -> None:
    if joints := client.prompt_joints(app, template):
        client.write_client(model.with_name("kotlin"), app, joints, kotlin_package, [model])
    else:
        warn("there is no Kotlin client, as this chat template writes each turn in its own way.")


def _check_ours(folder: Path) -> None:
    """Refuse to replace a folder that holds anything but an earlier package."""
    manifest = read_stored(folder / PACKAGE_MANIFEST, PACKAGE_VERSION)
    refuse_foreign_files(folder, {*manifest["files"], PACKAGE_MANIFEST} if manifest else set())
