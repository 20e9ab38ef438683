import hashlib
import http.server
import json
import threading

import pytest

import manyturn
from manyturn.core.errors import RunStopped
from manyturn.files.downloads import DataSet, RemoteFile, fetch
from manyturn.suites.sharded.suite import Sharded

from support.commands import manyturn_command
from support.minds import sum_record

CONTENT = json.dumps([sum_record(n) for n in range(20)]).encode()
SHA256 = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"
BLOB = f"git:{hashlib.sha1(b'blob %d' % len(CONTENT) + bytes(1) + CONTENT).hexdigest()}"


class Mirror(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * self.server.resumes
        self.server.starts.append(start)
        self.send_response(self.server.status or (206 if start else 200))
        self.send_header("Content-Length", len(CONTENT) - start)
        self.end_headers()
        self.wfile.write(CONTENT[start:][: self.server.most])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def mirror(monkeypatch, tmp_path):
    with http.server.HTTPServer(("127.0.0.1", 0), Mirror) as server:
        vars(server).update(starts=[], most=None, status=None, resumes=True)
        monkeypatch.setenv("MANYTURN_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("MANYTURN_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def sums(checksum=SHA256):
    return DataSet(
        "sums", "", "", "", (RemoteFile("sums.json", "https://host.example/a", checksum),)
    )


@pytest.mark.parametrize("checksum", [SHA256, BLOB])
def test_a_set_is_fetched_once_and_then_used_by_name(mirror, monkeypatch, checksum):
    monkeypatch.setattr(Sharded, "published", (sums(checksum),))
    options = {"data": "sums", "model": "openai/a", "settings": "full"}
    with pytest.raises(manyturn.InputError, match="manyturn data fetch sums"):
        manyturn.estimate("sharded", **options)
    fetch(sums(checksum)), fetch(sums(checksum))
    assert mirror.starts == [0]
    assert manyturn.estimate("sharded", **options).conversations == 20


@pytest.mark.parametrize(("resumes", "start"), [(True, 3000), (False, 0)])
def test_a_broken_download_carries_on(mirror, resumes, start):
    mirror.most = 1000
    with pytest.raises(RunStopped, match="carry on"):
        fetch(sums())
    assert not sums().is_fetched()
    mirror.most, mirror.resumes = None, resumes
    assert (fetch(sums()) / "sums.json").read_bytes() == CONTENT
    assert mirror.starts == [0, 1000, 2000, start]


def test_a_file_put_there_by_hand_is_checked(mirror):
    sums().folder.mkdir(parents=True)
    (sums().folder / "sums.json").write_bytes(CONTENT + b" ")
    with pytest.raises(RunStopped, match="not the published file"):
        fetch(sums())
    assert not mirror.starts


def test_the_wrong_bytes_are_never_kept(tmp_path):
    result = manyturn_command("data", "fetch", "lost-in-conversation", status=3)
    assert "fails its checksum" in result.stderr
    assert "Licence: MIT" in result.stderr
    assert "lost-in-conversation (not fetched)" in manyturn_command("data", "list").stdout


def test_offline_it_says_where_to_put_the_file(mirror, tmp_path):
    mirror.status = 503
    said = manyturn_command("data", "fetch", "lost-in-conversation", status=3).stderr
    assert (
        f"save it as {tmp_path}/cache/data/lost-in-conversation/sharded_instructions_600.json"
        in said
    )
