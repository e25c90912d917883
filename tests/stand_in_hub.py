"""A small Hugging Face Hub on loopback, with the routes that huggingface_hub and datasets call."""

import base64
import hashlib
import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN, READ_ONLY_TOKEN = "hf_writer_secret", "hf_reader_secret"
REPO = r"(?P<repo>[^/]+/[^/]+?)"
API = f"/api/datasets/{REPO}"
DATE = "2025-01-01T00:00:00.000Z"


class Refusal(Exception):
    def __init__(self, status, code=""):
        self.status, self.code = status, code


@dataclass
class Repo:
    private: bool = False
    gated: bool = False
    commits: dict = field(default_factory=dict)  # id -> files, oldest first
    branches: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)

    def commit(self, files, branch="main", id=None):
        id = id or hashlib.sha1(repr((len(self.commits), files)).encode()).hexdigest()
        self.commits[id], self.branches[branch] = files, id
        return id

    def resolve(self, revision):
        id = {**self.branches, **self.tags}.get(revision or "main", revision)
        if id not in self.commits:
            raise Refusal(404, "RevisionNotFound")
        return id

    def files(self, revision="main"):
        return self.commits[self.resolve(revision)]


def _is_large(path):
    return path.endswith(".parquet")


def _entry(path, data):
    oid = hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
    lfs = {"oid": hashlib.sha256(data).hexdigest(), "size": len(data), "pointerSize": 130}
    return {"type": "file", "path": path, "size": len(data), "oid": oid} | (
        {"lfs": lfs} if _is_large(path) else {}
    )


class Hub:
    def __init__(self):
        self.repos, self.blobs, self.faults, self.log = {}, {}, [], []
        self.reset = 0  # the seconds that a 429 says to wait
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.hub = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def fail(self, route, *outcomes):
        """The next calls of a route get a status, a "cut" connection, or a function run first."""
        self.faults += [(route, outcome) for outcome in outcomes]

    def create(self, request):
        body = json.loads(request.body)
        name = f"{body['organization']}/{body['name']}"
        if name in self.repos:
            raise Refusal(409)
        self.repos[name] = Repo(body.get("private") or body.get("visibility") == "private")
        self.repos[name].commit({".gitattributes": b"*.parquet filter=lfs\n"})
        return {"url": f"{self.url}/datasets/{name}"}

    def validate(self, request):
        return {"errors": [], "warnings": []}

    def info(self, request, repo, revision=None):
        siblings = [{"rfilename": path} for path in repo.files(revision)]
        return {
            "id": request.repo,
            "sha": repo.resolve(revision),
            "private": repo.private,
            "siblings": siblings,
        }

    def refs(self, request, repo):
        def listed(kind, refs):
            return [
                {"name": n, "ref": f"refs/{kind}/{n}", "targetCommit": id} for n, id in refs.items()
            ]

        return {
            "branches": listed("heads", repo.branches),
            "tags": listed("tags", repo.tags),
            "converts": [],
        }

    def commits(self, request, repo, revision):
        return [
            {"id": id, "authors": [], "date": DATE, "title": "", "message": ""}
            for id in reversed(repo.commits)
        ]

    def tree(self, request, repo, revision, path=None):
        prefix = f"{path}/" if path else ""
        entries = [
            each for each in self._entries(repo, revision) if each["path"].startswith(prefix)
        ]
        if not entries:
            raise Refusal(404, "EntryNotFound")
        is_recursive = request.query.get("recursive", [""])[0].lower() == "true"
        return [each for each in entries if is_recursive or "/" not in each["path"][len(prefix) :]]

    def paths(self, request, repo, revision):
        wanted = parse_qs(request.body.decode())["paths"]
        return [each for each in self._entries(repo, revision) if each["path"] in wanted]

    def _entries(self, repo, revision):
        files = repo.files(revision)
        folders = sorted({path.rpartition("/")[0] for path in files} - {""})
        entries = [
            {"type": "directory", "path": path, "oid": "0" * 40, "size": 0} for path in folders
        ]
        return entries + [_entry(path, data) for path, data in files.items()]

    def download(self, request, repo, revision, path):
        if repo.gated:
            raise Refusal(403, "GatedRepo")
        request.reply_headers["X-Repo-Commit"] = repo.resolve(revision)
        if (data := repo.files(revision).get(path)) is None:
            raise Refusal(404, "EntryNotFound")
        request.reply_headers["ETag"] = f'"{hashlib.sha256(data).hexdigest()}"'
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", "")):
            part = data[int(span[1]) : int(span[2] or len(data)) + 1]
            request.status = 206
            request.reply_headers["Content-Range"] = (
                f"bytes {span[1]}-{int(span[1]) + len(part) - 1}/{len(data)}"
            )
            return part
        return data

    def preupload(self, request, repo, revision):
        paths = [each["path"] for each in json.loads(request.body)["files"]]
        modes = {path: "lfs" if _is_large(path) else "regular" for path in paths}
        return {
            "files": [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes.items()]
        }

    def batch(self, request, repo):
        objects = json.loads(request.body)["objects"]
        for each in objects:
            if each["oid"] not in self.blobs:
                each["actions"] = {"upload": {"href": f"{self.url}/storage/{each['oid']}"}}
        return {"transfer": "basic", "objects": objects}

    def upload(self, request, oid):
        if hashlib.sha256(request.body).hexdigest() != oid:
            raise Refusal(400)
        self.blobs[oid] = request.body
        return {}

    def xet(self, request, repo):
        raise Refusal(403)

    def commit(self, request, repo, revision):
        files = dict(repo.files(revision))
        for line in map(json.loads, request.body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "header" and value.get("parentCommit") != repo.resolve(revision):
                raise Refusal(412)
            if kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                files[value["path"]] = self.blobs[value["oid"]]
            elif kind == "deletedFile":
                del files[value["path"]]
        id = repo.commit(files, revision)
        return {"commitOid": id, "commitUrl": f"{self.url}/datasets/{request.repo}/commit/{id}"}

    def tag(self, request, repo, revision):
        name = json.loads(request.body)["tag"]
        if name in repo.tags:
            raise Refusal(409)
        repo.tags[name] = repo.resolve(revision)
        return {}

    def branch(self, request, repo, revision):
        repo.branches[revision] = repo.resolve(json.loads(request.body).get("startingPoint"))
        return {}


REVISION = "(?P<revision>[^/]+)"
ROUTES = {
    "create": "POST /api/repos/create",
    "validate": "POST /api/validate-yaml",
    "refs": f"GET {API}/refs",
    "commits": f"GET {API}/commits/{REVISION}",
    "tree": f"GET {API}/tree/{REVISION}(/(?P<path>.+))?",
    "paths": f"POST {API}/paths-info/{REVISION}",
    "info": f"GET {API}(/revision/{REVISION})?",
    "download": f"(GET|HEAD) /datasets/{REPO}/resolve/{REVISION}/(?P<path>.+)",
    "preupload": f"POST {API}/preupload/{REVISION}",
    "batch": f"POST /datasets/{REPO}.git/info/lfs/objects/batch",
    "upload": "PUT /storage/(?P<oid>.+)",
    "xet": f"GET {API}/xet-write-token/.+",
    "commit": f"POST {API}/commit/{REVISION}",
    "tag": f"POST {API}/tag/{REVISION}",
    "branch": f"POST {API}/branch/{REVISION}",
}
WRITES = {"create", "preupload", "batch", "commit", "tag", "branch"}


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        hub, url = self.server.hub, urlsplit(self.path)
        self.query, self.status, self.reply_headers = parse_qs(url.query), 200, {}
        asked = f"{self.command} {url.path}"
        route, match = next(
            ((r, m) for r, p in ROUTES.items() if (m := re.fullmatch(p, asked))), (None, None)
        )
        hub.log.append(route)
        fault = next((each for each in hub.faults if each[0] == route), None)
        if fault:
            hub.faults.remove(fault)
        length = int(self.headers.get("Content-Length", 0))
        if fault and fault[1] == "cut":
            self.rfile.read(length // 2)
            return
        self.body = self.rfile.read(length)
        try:
            if fault and not callable(fault[1]):
                raise Refusal(fault[1])
            if fault:
                fault[1]()
            answer = self._answer(hub, route, match)
        except Refusal as refusal:
            self.status, answer = refusal.status, {"error": refusal.code or "refused"}
            self.reply_headers["X-Error-Code"] = refusal.code
            if refusal.status == 429:
                self.reply_headers["RateLimit"] = f'"api";r=0;t={hub.reset}'
        data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(self.status)
        for name, value in {**self.reply_headers, "Content-Length": len(data)}.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(b"" if self.command == "HEAD" else data)

    do_GET = do_HEAD = do_POST = do_PUT = handle_any

    def _answer(self, hub, route, match):
        if route is None:
            raise Refusal(404)
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if route in WRITES and token != TOKEN:
            raise Refusal(403 if token == READ_ONLY_TOKEN else 401)
        named = {key: unquote(value) for key, value in match.groupdict().items() if value}
        if "repo" in named:
            self.repo = named["repo"]
            named["repo"] = hub.repos.get(self.repo)
            if not named["repo"] or (
                named["repo"].private and token not in (TOKEN, READ_ONLY_TOKEN)
            ):
                raise Refusal(404, "RepoNotFound")
        return getattr(hub, route)(self, **named)

    def log_message(self, *_):
        pass
