import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=60,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Models stay in the user's cache between runs. Everything else goes to a temporary folder.
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
os.environ.setdefault("HF_HOME", str(_CACHE / "huggingface"))
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run side by side


def pytest_collection_modifyitems(items):
    """The tutorial trains for minutes. If it came last, the other workers would wait for it."""
    items.sort(key=lambda item: not item.name.endswith("[tutorial.md]"))


@pytest.fixture(scope="session", autouse=True)
def _own_caches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    os.environ |= {"XDG_CACHE_HOME": str(folder), "HF_DATASETS_CACHE": str(folder / "datasets")}
    import datasets

    datasets.config.HF_DATASETS_CACHE = folder / "datasets"


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "DEEPSEEK_API_KEY"):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the real rows in ../shared/data are not here")
    return SHARED


@pytest.fixture
def run(capsys):
    """Run `droidcall` in this process, and assert its exit status."""
    from droidcall.cli.main import main

    def run(*words, status=0):
        capsys.readouterr()
        found = main([str(word) for word in words])
        out, err = capsys.readouterr()
        assert found == status, out + err
        return SimpleNamespace(out=out, err=err, json=lambda: json.loads(out))

    return run


@pytest.fixture
def serve():
    """Start a scripted OpenAI-compatible server on loopback."""
    from scripted_server import ScriptedServer

    servers = []

    def serve(script):
        servers.append(ScriptedServer(script))
        return servers[-1]

    yield serve
    for server in servers:
        server.close()


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A random two-layer model with SmolLM2's vocabulary and Qwen2.5's template."""
    from helpers import SMOL, TEMPLATES
    from transformers import LlamaConfig, LlamaForCausalLM, set_seed

    from droidcall.core.tokenizers import load_tokenizer

    folder = tmp_path_factory.mktemp("models") / "tiny"
    tokenizer = load_tokenizer(SMOL, TEMPLATES / "qwen2_5.jinja")
    set_seed(0)
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
    }
    config = LlamaConfig(vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id, **sizes)
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
