"""Sources on the Hugging Face Hub: the two pinned ones, and any repo."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from droidcall.sources import folders
from droidcall.sources.decoding import byte_blocks
from droidcall.sources.origins import Origin, origin_of_card
from droidcall.sources.source import Part, Source
from droidcall.sources.splits import split_of_file
from droidcall.support.errors import DroidCallError, first_line, is_hub_error
from droidcall.support.files import sha256_of, write_json
from droidcall.support.jsontext import loads
from droidcall.support.progress import warn


@dataclass(frozen=True)
class Pin:
    """A known data set: its origin, its files' hashes, and its published counts."""

    origin: Origin
    hashes: dict[str, str]
    expected: dict[str, int]


_LARGEST_PINNED = 64 * 2**20  # bytes; a larger local file is not hashed to be recognised

# Revisions, hashes and counts are those that public copies and audits report.
PINNED = {
    "mobile-actions": Pin(
        Origin(
            "Google, Mobile Actions",
            "cc-by-4.0",
            "google/mobile-actions",
            "e920309bc2acbc2e99a5e3201cf37df2b9fd9151",
        ),
        {"dataset.jsonl": "91d251ee958cfd295af6c4504c236a3a1ad19517de240c3bc680bacfcbf7e7d9"},
        {
            "train: rows": 8693,
            "test: rows": 961,
            "train: rows with 1 calls": 5794,
            "train: rows with 2 calls": 2888,
            "train: rows with 3 calls": 11,
            "train: calls of create_calendar_event": 3179,
            "train: calls of send_email": 2054,
            "train: calls of create_contact": 1909,
            "train: calls of show_map": 1810,
            "train: calls of open_wifi_settings": 1117,
            "train: calls of turn_on_flashlight": 818,
            "train: calls of turn_off_flashlight": 716,
        },
    ),
    "droidcall": Pin(
        Origin(
            "mllmTeam, DroidCall",
            "apache-2.0",
            "mllmTeam/DroidCall",
            "42563ae614280d2891d57f1e7057c4bc50dd27bd",
        ),
        {
            "DroidCall_train.jsonl": (
                "4cb2d5691c1b95b0908c59efcb361c8a9c9b12f0a4d182acfc2df0ccc92e6d3b"
            ),
            "DroidCall_test.jsonl": (
                "d7e40ce794c98984befb872d2d71ee28511938c0baef881b14098575cda151f2"
            ),
            "annotated_api.jsonl": (
                "29c4791f7a496e587af74b1a1398864bd6c6de9db767cb97606525d62ec05951"
            ),
        },
        {"train: rows": 10071, "test: rows": 200},
    ),
}


@contextmanager
def _downloading(repo: str, revision: str | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not (is_hub_error(error) or type(error) is RuntimeError):  # as Xet raises them
            raise
        if "GatedRepoError" in (type(error).__name__, type(error.__cause__).__name__):
            raise DroidCallError(
                f"{repo} is gated. Ask for access at https://huggingface.co/datasets/{repo}, then "
                "log in with `hf auth login`."
            ) from error
        if type(error).__name__ == "RevisionNotFoundError" and revision:
            raise DroidCallError(f"{repo} has no revision {revision}. Check the tag.") from error
        raise DroidCallError(
            f"Could not get {repo} from the Hugging Face Hub: {first_line(error)}\n"
            "Check the name and the connection, and log in (`hf auth login`) if it is private. "
            "Or use a local file: give its path as the source, as in `droidcall build "
            'dataset.jsonl --out out` or load("rectified", source="dataset.jsonl").'
        ) from error


def download(repo: str, name: str, revision: str | None) -> Path:
    """Download a file of a data set, or find it in the cache."""
    from huggingface_hub import hf_hub_download

    with _downloading(repo, revision):
        return Path(hf_hub_download(repo, name, repo_type="dataset", revision=revision))


def pinned_source(name: str) -> Source:
    """Download a known data set, and check its hashes."""
    pin = PINNED[name]
    parts, catalog = [], None
    for file, wanted in pin.hashes.items():
        path = download(str(pin.origin.repo), file, pin.origin.revision)
        if (found := sha256_of(path)) != wanted:
            raise DroidCallError(
                f"{file} of {pin.origin.repo} has the hash {found}, not the pinned {wanted}. "
                f"Delete {path.resolve()} to download it again, or give that path as the source to "
                "use it as it is."
            )
        if file in folders.CATALOG_FILES:
            catalog = path
        else:
            parts.append(Part(file, split_of_file(file), path))
    return Source(name, parts, pin.origin, catalog, pin.expected)


def recognised(source: Source) -> Source:
    """Give local copies of pinned files, packed or not, their splits, credit and counts."""
    for pin in PINNED.values():
        names = {sha256: name for name, sha256 in pin.hashes.items()}
        files = list(takewhile(bool, (names.get(_unpacked_hash(part)) for part in source.parts)))
        if len(files) < len(source.parts):
            continue
        parts = [
            replace(part, split=split_of_file(str(file)))
            for part, file in zip(source.parts, files, strict=True)
        ]
        is_whole = set(files) >= pin.hashes.keys() - set(folders.CATALOG_FILES)
        splits = tuple(part.split for part in parts)
        expected = {k: n for k, n in pin.expected.items() if is_whole or k.startswith(splits)}
        return replace(source, parts=parts, origin=pin.origin, expected=expected)
    return source


def _unpacked_hash(part: Part) -> str:
    if part.path is None or part.path.stat().st_size > _LARGEST_PINNED:
        return ""
    hasher, size = hashlib.sha256(), 0
    for block in byte_blocks(part.path, part.name):
        hasher.update(block)
        if (size := size + len(block)) > _LARGEST_PINNED:
            return ""
    return hasher.hexdigest()


def repo_source(spec: str, config: str | None) -> Source:
    """The rows of `owner/name` or `owner/name@revision`."""
    repo, _, revision = spec.partition("@")
    commit, names = repo_listing(repo, revision or None)
    card = (
        folders.read_card(download(repo, "README.md", commit).parent)
        if "README.md" in names
        else {}
    )
    parts = [
        Part(name, split, download(repo, name, commit))
        for name, split in folders.choose_files(spec, names, card, config)
    ]
    parts = folders.without_other_tables(spec, parts)
    catalog = next((download(repo, n, commit) for n in folders.CATALOG_FILES if n in names), None)
    built = download(repo, "manifest.json", commit).parent if "manifest.json" in names else None
    credit = "; ".join(filter(None, [repo, folders.built_credit(built) if built else None]))
    origin = replace(origin_of_card(card, repo, credit), repo=repo, revision=commit)
    is_built = bool(built and folders.are_built(built, parts))
    return Source(f"{repo}@{commit}", parts, origin, catalog, is_built=is_built)


def repo_listing(repo: str, revision: str | None) -> tuple[str, list[str]]:
    """The commit that a revision names, and its files. Offline, the last answer is used."""
    from huggingface_hub import HfApi, cached_assets_path

    folder = cached_assets_path("droidcall", repo, revision or "main")
    remembered = folder / "listing.json"
    with _downloading(repo, revision):
        try:
            api = HfApi()
            commit = str(api.dataset_info(repo, revision=revision).sha)
            names = sorted(api.list_repo_files(repo, repo_type="dataset", revision=commit))
        except Exception as error:
            was_answered = getattr(error, "response", None) is not None
            if was_answered or not is_hub_error(error) or not remembered.exists():
                raise
            warn(f"the Hub can't be reached, so {repo} is read as it was last cached.")
            commit, names = loads(remembered.read_bytes())
    write_json(remembered, [commit, names])
    return commit, names
