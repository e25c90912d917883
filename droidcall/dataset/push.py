"""`droidcall push`: a built folder becomes one commit and a tag on the Hub.

Each step looks at the repo before it acts, so a push that was cut is finished by running it again.
"""

import hashlib
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from json import JSONDecodeError
from pathlib import Path
from typing import Annotated, Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import OfflineModeIsEnabled, RepositoryNotFoundError
from huggingface_hub.hf_api import RepoFile

from droidcall.builders.configs import CONFIGS
from droidcall.core.errors import (
    DataError,
    DroidCallError,
    clip,
    first_line,
    is_hub_error,
    rate_limit_wait,
)
from droidcall.core.jsontext import Object
from droidcall.core.options import Option, OptionGroup, Overwrite, command
from droidcall.core.reports import Report, say
from droidcall.core.syntax import tags
from droidcall.dataset.card import card_metadata
from droidcall.dataset.manifest import CARD, MANIFEST, parse_manifest, read_manifest, verify_files
from droidcall.dataset.showcase import PLACE
from droidcall.reading.catalog import Catalog
from droidcall.reading.files.chunks import Part
from droidcall.reading.locations import is_hub_id
from droidcall.reading.source import LICENSE_NAME, Source
from droidcall.validators import assert_valid
from droidcall.validators.rows import examine

WAITS = (1.0, 3.0, 10.0)  # seconds before each further attempt
_LONGEST_WAIT = 310.0  # the Hub counts requests in windows of five minutes
# Xet's errors have no response, and say for example: HTTP status client error (403 Forbidden)
_XET_STATUS = re.compile(r"HTTP status \w+ error \((\d{3})")
_CARD_RULES = {
    "language": ("[a-z]{2,3}|code|multilingual", "an ISO 639 code without a region, such as pt"),
    "license_name": (LICENSE_NAME, "only a-z, digits, dots and hyphens"),
    "license_link": (r"https?://\S+|LICENSE(\.md)?", "a URL, or the file LICENSE or LICENSE.md"),
}
SCRIPT_BRANCH = "script"
_TAG = re.compile(r"\w(?:[\w+-]|\.(?=\w))*")  # "v1.0.0" or "2026-05+fix", but not "v1..2"
# It names only what is public, so it goes on working with later releases of the package.
_SCRIPT = '''\
"""A loading script for datasets 3.6. It needs the package droidcall-mobile-actions."""

from droidcall_mobile_actions import DroidCallMobileActions


class Builder(DroidCallMobileActions):
    """The installed builder."""
'''
_SCRIPT_CARD = """\
# The loading script of {repo}

The data is on the `main` branch, where a script would break loading. This branch holds only the
builder that converts a source at load time. `datasets` 4 and later run no scripts: there, use
`droidcall_mobile_actions.load`. With `datasets` 3.6 and droidcall-mobile-actions installed:

```python
from datasets import load_dataset

rows = load_dataset(
    "{repo}", "rectified", revision="script", trust_remote_code=True, source="mobile-actions"
)
```

`source` can also be `droidcall`, `sample`, a file, a folder or a Hub id.
"""

Files = Mapping[str, Path | bytes]


@dataclass(frozen=True)
class PushOptions(OptionGroup):
    """The arguments of `push`."""

    folder: Annotated[str | Path, Option("What `build` wrote.", "DIR", words=1)]
    repo: Annotated[str, Option("The data set, as owner/name.", "REPO", words=1)]
    tag: Annotated[str, Option("The version, such as v1.0.0. A tag never moves.")]
    _: KW_ONLY
    private: Annotated[bool, Option("Create the repo as private, and refuse a public one.")] = False
    dry_run: Annotated[bool, Option("Only list what would happen.")] = False
    overwrite: Overwrite = False


@command(PushOptions)
def push(options: PushOptions) -> Report:
    """Publish a built folder on the Hub as one commit and a tag, and return the `steps` taken.

    Example:
        >>> push("out", "you/repo", "v1.0.0")["steps"][0]  # doctest: +SKIP
        'create the repo you/repo'
    """
    repo, tag, folder = options.repo, options.tag, Path(options.folder)
    if not is_hub_id(repo) or "@" in repo:
        raise DroidCallError(f"{repo!r} is no repo id. Write it as owner/name.")
    if not _TAG.fullmatch(tag) or tag in ("main", SCRIPT_BRANCH):
        raise DroidCallError(f"{tag!r} can't be a tag. Choose one such as v1.0.0.")
    if not options.dry_run and not get_token():
        raise DroidCallError("There is no Hub token. Run `hf auth login`, or set HF_TOKEN.")
    manifest = read_manifest(folder)
    verify_files(folder, manifest["files"])
    _check_card(manifest)
    _validate(folder, manifest)

    job = _Push(options, _files_to_publish(folder, manifest, repo))
    _with_retries(job.run, repo)
    steps = job.steps
    lines = [f"would {step}" if options.dry_run else step for step in steps]
    if not steps:
        lines.append(f"{repo}@{tag} already has this content.")
    elif not options.dry_run:
        lines.append(f'Open it with load_dataset("{repo}", revision="{tag}").')
    return Report({"steps": steps}, lines)


def _files_to_publish(folder: Path, manifest: Object, repo: str) -> Files:
    """The folder's files. The card gets the repo's name, and the manifest that card's new hash."""
    card = (folder / CARD).read_bytes().replace(PLACE.encode(), f'"{repo}"'.encode())
    old_hash, new_hash = manifest["files"][CARD], hashlib.sha256(card).hexdigest()
    return {
        **{name: folder / name for name in manifest["files"]},
        CARD: card,
        MANIFEST: (folder / MANIFEST).read_bytes().replace(old_hash.encode(), new_hash.encode()),
    }


def _check_card(manifest: Object) -> None:
    """Refuse what the Hub would refuse only once the repo is made."""
    metadata = card_metadata(manifest)
    for key, (pattern, rule) in _CARD_RULES.items():
        values = metadata.get(key, [])
        for value in values if isinstance(values, list) else [values]:
            if not re.fullmatch(pattern, value):
                raise DroidCallError(
                    f"The Hub refuses the card's {key}, {clip(value)}, so nothing was pushed. It "
                    f"takes {rule}. State that in a --card file, and build again."
                )


def _validate(folder: Path, manifest: Object) -> None:
    """Read each config's rows back, and raise DataError if one has an error."""
    for name, entry in manifest["configs"].items():
        if (config := CONFIGS.get(entry["config"])) is None:
            continue  # the rows of plug-ins, `prompts` and `preferences` are in no known shape
        parts = [
            Part(shard["path"], split, folder / shard["path"])
            for split, shards in entry["splits"].items()
            for shard in shards
        ]
        hides_tools = "{tools}" not in manifest["options"].get("system", "{tools}")
        if not config.lists_tools or (hides_tools and config.syntax is tags.SYNTAX):
            _validate_without_tools(Source(name, parts))
        elif parts and config.build:  # copied rows may be bad on purpose
            try:
                assert_valid(Source(name, parts))
            except AssertionError as error:
                raise DataError(f"Nothing was pushed. In {name}, {error}") from None


def _validate_without_tools(source: Source) -> None:
    """Check all but the calls against their tools, which these rows lack. The build did that."""
    for number, _, split, record in source.records():
        for problem in examine(record, split, Catalog()).problems:
            if problem.severity == "error" and problem.code != "unknown-function":
                raise DataError(
                    f"Nothing was pushed. In {source.name}, row {number}: {problem.message}"
                )


class _Remote:
    """A repo's refs at one moment. A repo that does not exist has none."""

    def __init__(self, api: HfApi, repo: str) -> None:
        self.api, self.repo = api, repo
        self.branches: dict[str, str] = {}
        self.tags: set[str] = set()
        self.exists = self.is_private = False
        try:
            self.is_private = bool(api.dataset_info(repo).private)
        except RepositoryNotFoundError:
            return
        self.exists = True
        refs = api.list_repo_refs(repo, repo_type="dataset")
        self.branches = {ref.name: ref.target_commit for ref in refs.branches}
        self.tags = {ref.name for ref in refs.tags}

    def files(self, revision: str | None) -> dict[str, RepoFile]:
        """The files at a revision, by path. None has no files."""
        if revision is None:
            return {}
        tree = self.api.list_repo_tree(
            self.repo, recursive=True, revision=revision, repo_type="dataset"
        )
        return {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}

    def read(self, name: str, revision: str) -> bytes:
        """Download one file's content."""
        path = self.api.hf_hub_download(self.repo, name, repo_type="dataset", revision=revision)
        return Path(path).read_bytes()


def _changed(files: Files, remote_files: dict[str, RepoFile]) -> Files:
    """The files that the repo lacks, or has with other content."""
    return {
        name: content
        for name, content in files.items()
        if not _is_same(remote_files.get(name), content)
    }


def _is_same(remote: RepoFile | None, content: Path | bytes) -> bool:
    """Compare by the hash that the Hub lists: SHA-256 for a large file, git's for a small one."""
    size = len(content) if isinstance(content, bytes) else content.stat().st_size
    if remote is None or remote.size != size:
        return False
    data = content if isinstance(content, bytes) else content.read_bytes()
    if remote.lfs:
        return remote.lfs.sha256 == hashlib.sha256(data).hexdigest()
    return remote.blob_id == hashlib.sha1(b"blob %d\0" % size + data).hexdigest()


class _Push:
    """One push. `run` does whatever is still to do, so it can be repeated after a failure."""

    def __init__(self, options: PushOptions, files: Files) -> None:
        self.api, self.options, self.files = HfApi(), options, files
        self.repo, self.tag, self.dry_run = options.repo, options.tag, options.dry_run
        self.steps: list[str] = []  # what was done, or what a dry run would do

    def run(self) -> None:
        if self.dry_run:
            self.steps.clear()  # nothing was done, so a repeat lists every step again
        remote, private = _Remote(self.api, self.repo), self.options.private
        if remote.exists and private and not remote.is_private:
            raise DroidCallError(f"{self.repo} is public. Make it private, or drop --private.")
        if not remote.exists:
            if not self.dry_run:
                self.api.create_repo(self.repo, repo_type="dataset", private=private or None)
                remote = _Remote(self.api, self.repo)
            self.steps.append(f"create the {'private ' if private else ''}repo {self.repo}")
        if self.tag not in remote.tags:
            commit = self._publish_data(remote)
            if not self.dry_run:
                self.api.create_tag(self.repo, tag=self.tag, revision=commit, repo_type="dataset")
            self.steps.append(f"tag {self.tag}")
        elif _changed(self.files, remote.files(self.tag)):
            raise DroidCallError(
                f"{self.repo}@{self.tag} exists with other content, and a version never "
                "changes. Choose a new tag."
            )
        self._publish_script(remote)

    def _publish_data(self, remote: _Remote) -> str | None:
        """Commit the files to main, and return that commit. Other people's files are kept."""
        head = remote.branches.get("main")
        remote_files = remote.files(head)
        last_pushed: dict[str, str] = {}  # each file's hash
        if head and MANIFEST in remote_files:
            place = f"{MANIFEST} of {self.repo}"
            last_pushed = parse_manifest(remote.read(MANIFEST, head), place)["files"]
        changed = _changed(self.files, remote_files)
        for name in sorted((changed.keys() & remote_files.keys()) - {MANIFEST}):
            remote_hash = hashlib.sha256(remote.read(name, str(head))).hexdigest()
            if remote_hash != last_pushed.get(name) and not self.options.overwrite:
                raise DroidCallError(
                    f"{self.repo} has a {name} that droidcall did not write as it stands. Keep a "
                    "copy, then pass --overwrite."
                )
        stale = sorted((last_pushed.keys() & remote_files.keys()) - self.files.keys())
        return self._commit("main", head, changed, stale, f"Publish {self.tag}")

    def _publish_script(self, remote: _Remote) -> None:
        head = remote.branches.get(SCRIPT_BRANCH)
        if head is None and not self.dry_run:
            # From the first commit, so that the branch never holds data.
            head = self.api.list_repo_commits(self.repo, repo_type="dataset")[-1].commit_id
            self.api.create_branch(
                self.repo, branch=SCRIPT_BRANCH, revision=head, repo_type="dataset"
            )
        files = {
            f"{self.repo.partition('/')[2]}.py": _SCRIPT.encode(),
            CARD: _SCRIPT_CARD.format(repo=self.repo).encode(),
        }
        remote_files = remote.files(head)
        changed = _changed(files, remote_files)
        stale = []
        if MANIFEST in remote_files:  # the history was squashed, so the first commit has data too
            stale = [
                name
                for name in remote_files
                if name.endswith((".parquet", ".ids")) or name == MANIFEST
            ]
        self._commit(SCRIPT_BRANCH, head, changed, stale, f"Publish the script of {self.tag}")

    def _commit(
        self, branch: str, head: str | None, changed: Files, stale: list[str], message: str
    ) -> str | None:
        if (changed or stale) and not self.dry_run:
            additions = [CommitOperationAdd(name, content) for name, content in changed.items()]
            head = self.api.create_commit(
                self.repo,
                [*additions, *(CommitOperationDelete(name) for name in stale)],
                commit_message=message,
                repo_type="dataset",
                revision=branch,
                parent_commit=head,
            ).oid
        self.steps += [f"upload {name} to {branch}" for name in changed]
        self.steps += [f"delete {name} from {branch}" for name in stale]
        return head


def _with_retries(attempt: Callable[[], None], repo: str) -> None:
    """Run `attempt` until it succeeds, and explain a failure that lasts.

    huggingface_hub retries uploads, downloads and lists of files. It sends the other requests only
    once: those that read a repo's refs, and those that create a repo, a commit, a tag or a branch.
    One of those may have taken effect though its answer was lost, so the whole attempt is repeated.
    """
    for wait in [*WAITS, None]:
        try:
            return attempt()
        except Exception as error:
            # Uploads wrap their errors in RuntimeError. Xet raises that, or a plain OSError.
            if not (is_hub_error(error) or isinstance(error, RuntimeError | ValueError)):
                raise
            response = _response_of(error)
            if message := _lasting_cause(error, response, repo):
                raise DroidCallError(message) from error
            cause = f"HTTP {response.status_code}" if response is not None else first_line(error)
            if wait is None:
                raise DroidCallError(
                    f"The push to {repo} failed {len(WAITS) + 1} times ({cause}). Its main branch "
                    "holds a whole version. Run the same command later to finish."
                ) from error
            seconds = min(max(wait, _asked_wait(response)), _LONGEST_WAIT)
            say(f"The push failed ({cause}). Trying again in {seconds:g} s.")
            time.sleep(seconds)


def _response_of(error: BaseException | None) -> Any:
    """The HTTP response of an error or of one of its causes, or None."""
    while error is not None:
        if (response := getattr(error, "response", None)) is not None:
            return response
        error = error.__cause__
    return None


def _asked_wait(response: Any) -> float:
    """The seconds until the Hub's next window begins, or those of a proxy's `Retry-After`."""
    if response is None:
        return 0
    retry_after = response.headers.get("Retry-After", "")
    seconds = float(retry_after) if retry_after.isdecimal() else 0
    if until_reset := rate_limit_wait(response):
        return max(seconds, until_reset + 1)
    return seconds


def _lasting_cause(error: Exception, response: Any, repo: str) -> str | None:
    """Why trying again would not help, or None if it might."""
    status = None
    if response is not None:
        status = response.status_code
    elif match := _XET_STATUS.search(str(error)):
        status = int(match[1])
    if status == 401:
        return "The Hub refused the token (401). Run `hf auth login`, or set HF_TOKEN."
    if status == 403 or isinstance(error, PermissionError):
        fix = "Check its write scope and the repo's owner."
        return f"The token may not write to {repo} (403). {fix}"
    if status in (409, 412):
        return (
            f"Someone else changed {repo} during the push ({status}), and their work stands. "
            f"Look with `droidcall diff {repo} DIR`, then push again."
        )
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set. Unset it to push."
    if status is None:  # the client refused it; but JSON that doesn't parse may only be cut off
        is_refused = isinstance(error, ValueError) and not isinstance(error, JSONDecodeError)
    else:
        is_refused = status < 500 and status not in (408, 429)
    if is_refused:
        return f"The Hub refused the push: {' '.join(str(error).split())[:500]}"
    return None
