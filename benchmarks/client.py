"""Whether the Kotlin client and `predict` agree. The default requests are for Mobile Actions.

    python benchmarks/client.py PACKAGE [--requests FILE]

It needs the tools that tests/models/jvm.py names. Both sides should use one build of llama.cpp.
"""

import argparse
import sys
import tempfile
from collections import Counter
from datetime import datetime
from pathlib import Path

from droidcall.models.shipping.app import App, model_in
from droidcall.models.shipping.client import OWN_PACKAGE
from droidcall.models.shipping.predict import Chat

HERE = Path(__file__).parent
NOW = "2028-02-27T16:45:00"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path)
    parser.add_argument("--requests", type=Path, default=HERE / "data/client_requests.txt")
    arguments = parser.parse_args()
    package = arguments.package.resolve()
    sys.path.append(str(HERE.parent / "tests/models"))
    import jvm

    lines = arguments.requests.read_text(encoding="utf-8").splitlines()
    dialogues = [line.split(" // ") for line in lines]
    with tempfile.TemporaryDirectory() as work:
        kind = "tagger" if App.of(package).is_tagger else "model"
        job = {kind: str(package / "model.gguf"), "now": NOW, "dialogues": dialogues}
        (heard,) = jvm.Clients(Path(work), [package / "kotlin"]).run(OWN_PACKAGE, [job])
    predicted = []
    with model_in(package).running() as backend:
        for turns in dialogues:
            chat = Chat(App.of(package), backend, True, 512, datetime.fromisoformat(NOW))
            predicted += [{"said": said, **chat.say(said)} for said in turns]
    pairs = list(zip(heard[: len(predicted)], predicted, strict=True))
    differing = [(a, b) for a, b in pairs if jvm.comparable(a) != jvm.comparable(b)]
    for ours, theirs in differing:
        print(theirs["said"], ours["reply"], theirs["reply"], sep="\n  ")
    print(f"They agree on {len(pairs) - len(differing)} of {len(pairs)} turns.")
    print(dict(Counter(each["kind"] for each in predicted)))
    gap = max(abs(a["confidence"] - b["confidence"]) for a, b in pairs)
    print(f"Their confidences differ by at most {gap:.3f}.")


if __name__ == "__main__":
    main()
