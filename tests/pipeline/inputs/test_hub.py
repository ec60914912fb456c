"""hf:// paths, against a stand-in for the Hub on loopback."""

import hashlib
import json
import re
import socket
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from building import build_from, prose
from huggingface_hub import HfFileSystem, constants, hf_hub_url
from reading import as_jsonl, as_parquet

from corpusmith.datacards import CorpusmithError, UsageError
from corpusmith.pipeline import build, verify_deep
from corpusmith.pipeline.inputs.files import find_files

REPOSITORY = "datasets/owner/posts"
FIRST, SECOND = "a1" * 20, "b2" * 20


class Hub(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        commits, path = self.server.commits, unquote(urlsplit(self.path).path)
        revisions = commits | {"main": commits[head := list(commits)[-1]]}
        if (found := re.search(r"/(?:revision|tree)/(\w+)", path)) and found[1] not in revisions:
            return self.answer(404, {}, X_Error_Code="RevisionNotFound")
        if found := re.fullmatch(f"/{REPOSITORY}/resolve/(\\w+)/(.+)", path):
            if found[2] in self.server.forbidden:
                return self.answer(403, {})
            if self.server.is_gated:
                return self.answer(401, {}, X_Error_Code="GatedRepo")
            start, end = re.findall(r"\d+", self.headers["Range"])
            self.server.fetched[found[2]] += len(content := revisions[found[1]][found[2]][int(start) : int(end) + 1])
            return self.answer(206, content)
        if found := re.fullmatch(f"/api/{REPOSITORY}/tree/(\\w+)/?(.*)", path):
            folder = f"{found[2]}/".lstrip("/")
            entries = [entry for entry in self.entries(revisions[found[1]]) if entry["path"].startswith(folder)]
            if "recursive=true" not in self.path.lower():
                entries = [entry for entry in entries if "/" not in entry["path"].removeprefix(folder)]
            return self.answer(200, entries) if entries else self.answer(404, {}, X_Error_Code="EntryNotFound")
        if found := re.fullmatch(f"/api/{REPOSITORY}(?:/revision/(\\w+))?", path):
            return self.answer(200, {"id": "owner/posts", "sha": found[1] if found[1] in commits else head})
        return self.answer(404, {}, X_Error_Code="RepoNotFound")

    def entries(self, files):
        yield {"type": "directory", "path": "data", "oid": "0" * 40, "size": 0}
        for path, content in files.items():
            entry = {"type": "file", "path": path, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
            lfs = {"size": len(content), "oid": self.server.stated or sha256(content), "pointerSize": 130}
            yield entry | ({"lfs": lfs} if path.endswith(".parquet") else {})


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture
def hub(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files = {
        "README.md": b"About",
        "data/a.parquet": as_parquet([{"id": "a", "text": "one"}]),
        "data/b.jsonl": as_jsonl([{"id": "b", "text": "two"}]),
    }
    server.commits, server.fetched, server.is_gated, server.stated = {FIRST: server.files}, Counter(), False, None
    server.forbidden = set()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    template = constants.ENDPOINT + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    connect = socket.create_connection

    def connect_only_to_the_stand_in(address, *arguments, **options):
        assert address == server.server_address
        return connect(address, *arguments, **options)

    monkeypatch.setattr(socket, "create_connection", connect_only_to_the_stand_in)
    HfFileSystem.clear_instance_cache()
    assert HfFileSystem().endpoint == constants.ENDPOINT and hf_hub_url("a/b", "c").startswith(constants.ENDPOINT)
    yield server
    HfFileSystem.clear_instance_cache()
    server.shutdown()
    server.server_close()


def test_a_folder_on_the_hub_is_a_source_and_is_fetched_once(hub, tmp_path):
    built = build_from(tmp_path, {"main": f"hf://{REPOSITORY}/data"})
    assert built.texts == {"a": "one", "b": "two"}
    assert built.manifest["inputs"][1]["sha256"] == sha256(hub.files["data/b.jsonl"])
    assert hub.fetched["data/b.jsonl"] == len(hub.files["data/b.jsonl"])


def test_a_branch_that_moves_changes_neither_the_build_nor_its_recipe(hub, tmp_path):
    def move_the_branch(*_):
        hub.commits[SECOND] = hub.files | {"data/b.jsonl": as_jsonl([{"id": "b", "text": "six"}])}

    recipe = {"name": "r", "sources": [{"name": "s", "path": f"hf://{REPOSITORY}/data/*.jsonl"}]}
    release = build(recipe, tmp_path / "out", progress=move_the_branch)
    [entry] = release.manifest.inputs
    assert (entry.path, entry.commit, entry.sha256) == ("b.jsonl", FIRST, sha256(hub.files["data/b.jsonl"]))
    assert build(tmp_path / "out" / "recipe.toml", tmp_path / "again").manifest.id == release.manifest.id
    with pytest.raises(UsageError, match="other inputs"):
        build(recipe, tmp_path / "out")
    hub.commits["c3" * 20] = hub.files  # another commit, with the same file
    assert build(recipe, tmp_path / "out").manifest.id == release.manifest.id


def test_a_benchmark_and_a_list_are_pinned_too(hub, tmp_path):
    hub.files |= {"data/quiz.jsonl": as_jsonl([{"text": prose(30, 0)}]), "data/sites.txt": b"spam.example"}
    folder = f"hf://{REPOSITORY}/data"
    benchmarks = [{"name": "quiz", "path": f"{folder}/quiz.jsonl", "fields": ["text"]}]
    built = build_from(tmp_path, [prose(30, 1)], benchmarks=benchmarks, blocklist={"lists": f"{folder}/sites.txt"})
    hub.commits[SECOND] = hub.files | {"data/quiz.jsonl": as_jsonl([{"text": prose(30, 2)}])}
    assert (built.path / "recipe.toml").read_text().count(f"@{FIRST}/") == 2
    assert "contamination by quiz" in verify_deep(built.path).artifacts[-1]["checked"]


def test_one_file_at_two_commits_has_two_names(hub):
    hub.commits[SECOND] = hub.files
    files = find_files([f"hf://{REPOSITORY}@{commit}/data/b.jsonl" for commit in hub.commits], "recipe")
    assert [file.name for file in files] == [f"posts@{commit}/data/b.jsonl" for commit in hub.commits]


def test_bytes_with_another_checksum_than_the_hub_states_stop_the_build(hub, tmp_path):
    hub.stated = "0" * 64
    with pytest.raises(CorpusmithError, match="another checksum"):
        build_from(tmp_path, {"main": f"hf://{REPOSITORY}/data/a.parquet"})


def test_a_gated_data_set_is_refused_before_any_work(hub, tmp_path):
    hub.is_gated = True
    with pytest.raises(UsageError, match=r"owner/posts is gated\. Accept its terms .* HF_TOKEN"):
        build_from(tmp_path, {"main": f"hf://{REPOSITORY}/data"})
    assert not (tmp_path / "release").exists()


def test_a_shard_that_the_hub_refuses_stops_the_build_and_is_named(hub, tmp_path):
    hub.forbidden.add("data/b.jsonl")
    with pytest.raises((CorpusmithError, PermissionError), match=r"(?s)403.*HF_TOKEN") as raised:
        build_from(tmp_path, {"main": f"hf://{REPOSITORY}/data"})
    assert "data/b.jsonl" in str(raised.value) and not (tmp_path / "release" / "manifest.json").exists()


def test_a_wrong_revision_is_named_as_the_cause(hub):
    with pytest.raises(UsageError, match="no such branch, tag or commit"):
        find_files([f"hf://{REPOSITORY}@nightly/data"], "recipe")


def test_globs_and_a_new_version_of_the_same_size(hub):
    [before] = find_files([f"hf://{REPOSITORY}/**/*.jsonl"], "recipe")
    hub.commits[SECOND] = hub.files | {"data/b.jsonl": hub.files["data/b.jsonl"].replace(b"two", b"six")}
    [after] = find_files([f"hf://{REPOSITORY}/data/b.jsonl"], "recipe")
    assert (before.name, after.name) == ("data/b.jsonl", "b.jsonl") and before.stamp != after.stamp


@pytest.mark.parametrize("path", ["datasets/owner/absent", f"{REPOSITORY}/nothing", "datasets"])
def test_a_wrong_path_is_a_short_error(hub, path):
    with pytest.raises(UsageError, match="recipe: ") as raised:
        find_files([f"hf://{path}"], "recipe")
    assert len(str(raised.value).splitlines()) <= 2
