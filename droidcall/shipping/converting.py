"""A merged model as GGUF or as LiteRT-LM, by each runtime's own tools."""

import sys
from pathlib import Path
from typing import Any

from droidcall.inference.programs import CONVERTER, find_program, run
from droidcall.support.errors import DroidCallError, require
from droidcall.support.jsontext import dumps

# The first of each is the default.
QUANTIZATIONS = {"gguf": ("Q8_0", "Q4_K_M", "F16"), "litertlm": ("int8",)}
# LiteRT-LM hands a template each message's content as a list of parts.
_JOIN_PARTS = (
    "{%- set joined = namespace(messages=[]) -%}{%- for each in messages -%}"
    "{%- set text = each.content if each.content is string"
    " else each.content | map(attribute='text') | join -%}"
    "{%- set joined.messages = joined.messages + [{'role': each.role, 'content': text}] -%}"
    "{%- endfor -%}{%- set messages = joined.messages -%}"
)


def find_tools(format: str, quantization: str) -> None:
    """Fail, or download, before any long work."""
    require("openai", "package")
    if format == "gguf":
        require("sentencepiece", "package")
        names = ["llama-server", *["llama-quantize"] * (quantization == "Q4_K_M"), CONVERTER]
    else:
        names = ["litert-torch", "litert-lm"]
    for name in names:
        find_program(name)


def to_gguf(merged: Path, out: Path, quantization: str, work: Path) -> None:
    """The converter writes Q8_0 and F16 itself."""
    is_direct = quantization != "Q4_K_M"
    first, kind = (out, quantization.lower()) if is_direct else (work / "f16.gguf", "f16")
    words = [sys.executable, str(find_program(CONVERTER)), str(merged), "--outtype", kind]
    run([*words, "--model-name", "model", "--outfile", first], "Converting to GGUF")
    if not is_direct:
        run([find_program("llama-quantize"), first, out, quantization], "Quantising")


def litert_template(chat_template: str, bos: str | None) -> str:
    """A chat template that gives the same prompt in LiteRT-LM as it did in training."""
    if not bos:
        return _JOIN_PARTS + chat_template
    # Where a prompt starts with BOS, the runtime adds that itself and leaves `bos_token` empty.
    # SmolLM2's template spells its BOS out, so the model would read it twice.
    body, size = chat_template.removesuffix("\n"), len(bos)
    return (
        f"{_JOIN_PARTS}{{% set whole_prompt %}}{body}{{% endset %}}"
        f"{{% if whole_prompt[:{size}] == {dumps(bos)} %}}"
        f"{{{{ bos_token }}}}{{{{ whole_prompt[{size}:] }}}}"
        "{% else %}{{ whole_prompt }}{% endif %}"
    )


def to_litertlm(merged: Path, out: Path, tokenizer: Any, room: int, work: Path) -> None:
    """The exporter quantises to 8 bits. `room` is the tokens of a prompt and its reply."""
    template = work / "template.jinja"
    template.write_text(litert_template(tokenizer.chat_template, tokenizer.bos_token), "utf-8")
    options = {
        "model": merged,
        "output_dir": work / "litert",
        "prefill_lengths": 128,
        "cache_length": room,
        "jinja_chat_template_override": template,
    }
    words = [f"--{name}={value}" for name, value in options.items()]
    run([find_program("litert-torch"), "export_hf", *words], "Exporting to LiteRT-LM, for minutes")
    written = list((work / "litert").glob("*.litertlm"))
    if not written:
        raise DroidCallError("LiteRT's exporter wrote no model. It may not know this architecture.")
    written[0].rename(out)
