import hashlib
import io
import os
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sampan.dataset import common
from sampan.utils import download

BODY = b"weights" * 1000
MD5 = hashlib.md5(BODY).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if not self.server.replies:
            self.send_error(404)
            return
        body, missing = self.server.replies.pop(0)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + missing))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve(monkeypatch):
    """Queues replies on a loopback server, as pairs of a body and the bytes that it lacks, and returns an address."""
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def queue(*replies):
            server.replies = list(replies)
            return f"http://127.0.0.1:{server.server_port}/model.bin"

        yield queue
        server.shutdown()


def test_a_file_is_fetched_once(serve, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(download, "WEIGHTS_HOME", str(tmp_path / "权重"))
    url = serve((BODY, 0))
    paths = {download.get_weights_path_from_url(url, md5sum) for md5sum in (MD5, MD5.upper(), None)}
    assert paths == {str(tmp_path / "权重/model.bin")} and common.md5file(*paths) == MD5
    assert "100%" in capsys.readouterr().err


def test_a_bad_transfer_is_tried_again(serve, tmp_path):
    (tmp_path / "model.bin").write_bytes(b"stale")
    download.get_path_from_url(serve((BODY[:10], 5), (b"wrong", 0), (BODY, 0)), tmp_path, MD5)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [BODY]


@pytest.mark.parametrize(
    ("replies", "md5sum", "cause"),
    [([], None, "404"), ([(BODY, 1)] * 3, None, "Incomplete"), ([(b"x", 0)] * 3, MD5, "MD5")],
)
def test_a_failure_leaves_the_folder_as_it_was(serve, tmp_path, replies, md5sum, cause):
    (tmp_path / "model.bin").write_bytes(b"old")
    with pytest.raises(RuntimeError, match=cause):
        download.get_path_from_url(serve(*replies), tmp_path, md5sum, check_exist=False)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_only_http_addresses_of_files_are_taken(serve, tmp_path):
    for url in ("model.bin", tmp_path.as_uri(), serve() + "/", serve() + "/.."):
        with pytest.raises(AssertionError, match="address"):
            download.get_path_from_url(url, tmp_path)


def test_data_sets(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(common, "DATA_HOME", str(tmp_path))
    url = serve((BODY, 0), (BODY, 0))
    assert common.download(url, "set", MD5, "a.bin") == str(tmp_path / "set/a.bin")
    assert common._check_exists_and_download(None, url, MD5, "set") == str(tmp_path / "set/model.bin")
    assert common._check_exists_and_download(__file__, url, MD5, "set", False) == __file__
    with pytest.raises(ValueError, match="does not exist"):
        common._check_exists_and_download("absent", url, MD5, "set", False)


def tar_of(*members):
    """A member is a file's name, or a link's name, type and target."""
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for member in members:
            info = tarfile.TarInfo(member if isinstance(member, str) else member[0])
            if not isinstance(member, str):
                info.type, info.linkname = member[1:]
            archive.addfile(info)
    return buffer.getvalue()


def zip_of(*names):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "")
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [tar_of, zip_of])
@pytest.mark.parametrize(
    ("names", "result", "file"),
    [
        (["one"], "one", "one"),
        (["./d/a", "./d/b"], "d", "d/b"),
        (["a", "b"], "model", "model/b"),
        (["model.bin"], "model", "model/model.bin"),
    ],
)
def test_archives_are_unpacked(serve, tmp_path, pack, names, result, file):
    url = serve((pack(*names), 0))
    assert download.get_path_from_url(url, tmp_path, decompress=False) == str(tmp_path / "model.bin")
    assert os.listdir(tmp_path) == ["model.bin"]
    for _ in range(2):
        assert download.get_path_from_url(url, tmp_path) == str(tmp_path / result)
    assert (tmp_path / file).is_file()


@pytest.mark.parametrize(
    "build",
    [
        lambda outside: tar_of("fine", "../escaped"),
        lambda outside: tar_of(f"{outside}/escaped"),
        lambda outside: tar_of(("d/up", tarfile.SYMTYPE, "../.."), "d/up/escaped"),
        lambda outside: tar_of(("up", tarfile.SYMTYPE, outside), "up/escaped"),
        lambda outside: tar_of(("hard", tarfile.LNKTYPE, "../escaped")),
        lambda outside: zip_of("d/../../escaped"),
        lambda outside: zip_of(f"{outside}/escaped"),
    ],
)
def test_archives_stay_in_their_folder(tmp_path, build):
    archive = tmp_path / "cache/a.bin"
    archive.parent.mkdir()
    archive.write_bytes(build(str(tmp_path)))
    with pytest.raises(ValueError, match="outside the folder"):
        download._decompress(str(archive))
    assert sorted(tmp_path.rglob("*")) == [archive.parent, archive]
