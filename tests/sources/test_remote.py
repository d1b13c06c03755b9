import gc
import json
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest

import datacheck

fsspec = pytest.importorskip("fsspec")


@pytest.fixture
def folder(tmp_path, rng):
    folder = tmp_path / "set"
    folder.mkdir()
    x = rng.normal(size=(60, 5))
    x[3, 1] = np.nan
    np.save(folder / "train [é].npy", x[:40])
    np.save(folder / "test.npy", x[38:])
    (folder / "README.md").write_text("Simulated.")
    return folder


@pytest.fixture
def memory(folder):
    system = fsspec.filesystem("memory")
    system.pipe({f"/bucket/set/{file.name}": file.read_bytes() for file in folder.iterdir()})
    yield system
    system.rm("/bucket", recursive=True)


class Mock(SimpleHTTPRequestHandler):
    """A web server that also answers S3's request for a list of keys."""

    def do_GET(self):
        url = urlsplit(self.path)
        if "list-type" not in (query := dict(parse_qsl(url.query))):
            return super().do_GET()
        files = sorted(Path(self.directory, url.path.strip("/")).iterdir())
        keys = "".join(
            f"<Contents><Key>{file.name}</Key><Size>{file.stat().st_size}</Size></Contents>"
            for file in files
            if file.name.startswith(query.get("prefix", ""))
        )
        body = f"<ListBucketResult>{keys}</ListBucketResult>".encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def web(folder):
    pytest.importorskip("aiohttp")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Mock, directory=folder.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def told(report, top):
    found = [(f.check, f.split, f.count, f.message, f.where) for f in report.findings]
    return repr([found, report.passed_over]).replace(str(top), "TOP")


@pytest.mark.parametrize("ending", ["", "/", "/*.npy", "/train [é].npy"])
def test_an_address_gives_the_findings_of_a_folder_under_its_own_name(memory, folder, ending):
    remote = told(datacheck.audit(f"memory://bucket/set{ending}"), "memory://bucket/set")
    assert remote == told(datacheck.audit(f"{folder}{ending}"), folder)
    assert "TOP/train [é].npy" in remote


def test_a_web_folder(web, folder):
    assert told(datacheck.audit(f"{web}/set/"), f"{web}/set") == told(
        datacheck.audit(folder), folder
    )


@pytest.mark.parametrize("ending", ["", "/*.npy", "/train [é].npy"])
def test_an_s3_bucket(web, folder, monkeypatch, ending):
    pytest.importorskip("s3fs")
    monkeypatch.setitem(fsspec.config.conf, "s3", {"endpoint_url": web, "anon": True})
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    remote = told(datacheck.audit(f"s3://set{ending}"), "s3://set")
    assert remote == told(datacheck.audit(f"{folder}{ending}"), folder)


def test_a_signature_is_not_shown(web, folder, command):
    (folder / "test.npy").write_bytes((folder / "test.npy").read_bytes()[:-8])
    status, out, _ = command("audit", f"{web}/set/test.npy?key=se/cret", "--format", "json")
    assert (status, "cret" in out) == (1, False)
    assert json.loads(out)["findings"][0]["message"].startswith(f"{web}/set/test.npy, byte")


def test_a_zarr_store_named_in_a_config(memory, command, tmp_path, rng):
    zarr = pytest.importorskip("zarr")
    zarr.save_array(tmp_path / "a.zarr", rng.normal(size=(30, 4)))
    memory.put(str(tmp_path / "a.zarr"), "/bucket/a.zarr", recursive=True)
    (tmp_path / "datacheck.toml").write_text('[data]\ntrain = "memory://bucket/a.zarr"')
    status, out, _ = command("audit", "--format", "json")
    assert (status, json.loads(out)["splits"]["train"]["samples"]) == (0, 30)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["audit", "memory://bucket/none"], "no such file or folder: memory://bucket/none"),
        (["audit", "memory://bucket/set/README.md"], "memory://bucket/set/README.md has no format"),
        (["audit", "nonsense://bucket"], "nonsense://bucket cannot be read"),
        (
            ["clean", "memory://bucket/set", "--shuffle", "--out", "out"],
            "only local files can be copied",
        ),
        (["split", "memory://bucket/set", "--out", "out"], "only local files can be copied"),
    ],
)
def test_refusals(memory, command, arguments, words):
    status, _, error = command(*arguments)
    assert (status, words in error) == (2, True), error


def test_a_key_cannot_lead_out_of_the_copy(memory):
    memory.pipe("/bucket/set/../../escaped.csv", b"a\n1\n")
    with pytest.raises(datacheck.UsageError, match="leads out of its folder"):
        datacheck.audit("memory://bucket/set")


def test_the_copy_is_removed(memory, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    datacheck.audit("memory://bucket/set")
    gc.collect()
    assert not list(tmp_path.glob("datacheck-*"))
