import contextlib
import http.server
import io
import json
import random
import threading
import zipfile
from dataclasses import replace

import gdown
import pytest
from helpers import write_pair

from crackbench.config import catalog
from crackbench.data.sources import archives, download


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def build_pair_files(directory, name):
    write_pair(directory, f"{name}.jpg", f"{name}.png")
    return {file: (directory / file).read_bytes() for file in (f"{name}.jpg", f"{name}.png")}


class ArchiveHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server, byte_range = self.server, self.headers.get("Range") if self.server.supports_ranges else None
        offset = int(byte_range.removeprefix("bytes=").rstrip("-")) if byte_range else 0
        server.offsets.append(offset)
        self.send_response(206 if byte_range else server.status)
        self.send_header("Content-Length", len(server.content) - offset)
        if byte_range:
            self.send_header("Content-Range", f"bytes {offset}-{len(server.content) - 1}/{len(server.content)}")
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(server.content[offset : server.truncations.pop() if server.truncations else None])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A local server in place of crack500's link. It disconnects once at each offset in `truncations`."""
    monkeypatch.setenv("CRACKBENCH_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(random, "uniform", lambda low, high: low)  # The delay before a retry.
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), ArchiveHandler) as server:
        vars(server).update(content=b"", status=200, supports_ranges=True, truncations=[], offsets=[])
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/set.zip"
        monkeypatch.setitem(catalog.get_datasets(), "crack500", replace(catalog.get_datasets()["crack500"], url=url))
        yield server
        server.shutdown()


def test_missing_dataset_is_downloaded_once_and_nested_archives_are_extracted(tmp_path, server, cli):
    files = {
        f"sets/CRACK500/{split}crop.zip": build_zip(build_pair_files(tmp_path, f"{split}crop/{split}"))
        for split in ("train", "val", "test")
    }
    server.content = build_zip(files | build_pair_files(tmp_path, "sets/GAPS384/other"))
    status, output, _ = cli("data", "check", "crack500", "--json")
    assert (status, json.loads(output)["splits"]) == (0, {"train": 1, "val": 1, "test": 1})
    assert "Not the complete official split" in json.loads(output)["notes"][0]
    server.status = 404
    assert cli("data", "get", "crack500")[0] == 0
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["crack500"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (404, "HTTP 404"),
        (429, "quota is exceeded"),
        (b"<html>Quota exceeded</html>", "quota or sign-in page"),
        (build_zip({"a.jpg": b"x" * 999})[:-30], "intact zip"),
        (build_zip({"../escaped.jpg": b"x"}), "outside its directory"),
        (build_zip({"inner.zip": build_zip({"..\\escaped.jpg": b"x"})}), "outside its directory"),
        (build_zip({"readme.txt": b"x"}), "no images"),
    ],
    ids=["missing", "rate limit", "page", "truncated", "escape", "inner escape", "empty"],
)
def test_failed_download_leaves_no_files_and_names_the_source(tmp_path, server, cli, content, cause):
    setattr(server, "status" if isinstance(content, int) else "content", content)
    status, _, error = cli("data", "get", "crack500")
    assert status == 1
    assert (
        cause in error and catalog.get_datasets()["crack500"].page in error and str(tmp_path / "data/crack500") in error
    )
    assert list((tmp_path / "data").iterdir()) == []


def test_archive_over_the_size_limit_is_refused(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 1000)
    (tmp_path / "big.zip").write_bytes(build_zip({"a.jpg": bytes(2000)}))
    status, _, error = cli("data", "get", "ccic", "--url", tmp_path / "big.zip", f"data.root={tmp_path / 'data'}")
    assert (status, "unpacks to 1 files and 2,000 bytes" in error) == (1, True)


def test_download_over_the_size_limit_is_refused(tmp_path, server, cli, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 1000)
    server.content = bytes(2000)
    assert "exceeds 1,000 bytes" in cli("data", "get", "crack500")[2]
    assert list((tmp_path / "data").iterdir()) == []


@pytest.mark.parametrize("supports_ranges", [True, False])
@pytest.mark.parametrize("max_retries", [0, 1], ids=["next command", "retry"])
def test_interrupted_download_resumes(tmp_path, server, cli, monkeypatch, supports_ranges, max_retries):
    monkeypatch.setattr(download, "MAX_RETRIES", max_retries)
    image = random.Random(0).randbytes(3_000_000)
    vars(server).update(content=build_zip({"a.jpg": image}), supports_ranges=supports_ranges, truncations=[2_000_000])
    if not max_retries:
        assert "Repeat the command to resume" in cli("data", "get", "crack500")[2]
    assert cli("data", "get", "crack500")[0] == 0
    assert (server.offsets[-1] > 1_000_000) == supports_ranges
    assert (tmp_path / "data/crack500/a.jpg").read_bytes() == image
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["crack500"]


def test_google_drive_quota_page_is_named(server, cli, monkeypatch):
    def refuse_download(*_, **__):
        raise gdown.FileURLRetrievalError("Too many users have viewed\n\tor downloaded this file recently.")

    monkeypatch.setattr(gdown, "download", refuse_download)
    error = cli("data", "get", "crack500")[2]
    assert "download quota" in error and "Too many users have viewed or downloaded" in error
