import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import toys
from biofw.api import Download
from biofw.settings.protocol_file import read_protocol
from biofw_lfw.reader import Lfw

PAIRS = b"1\t1\nA\t1\t2\nA\t1\tB\t1\n"
IMAGES = {f"lfw/{name[0]}/{name}.jpg": name.encode() for name in ("A_0001", "A_0002", "B_0001")}


def tar(members):
    """A member whose content is text is a link to that place."""
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content, fault = self.server.files[self.path], self.server.faults.get(self.path)
        self.send_response(404 if fault == "gone" else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write({"cut": content[:20], "corrupt": content[::-1]}.get(fault, content))

    def log_message(self, *_):
        pass


@pytest.fixture
def publish(monkeypatch):
    """Put a server on loopback in the place of LFW's addresses."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = HTTPServer(("127.0.0.1", 0), Handler)
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()

    def serve(archive, **faults):
        server.files, server.asked = {"/pairs.txt": PAIRS, "/lfw": archive}, []
        server.faults = {f"/{name}": fault for name, fault in faults.items()}
        address = f"http://127.0.0.1:{server.server_port}"
        downloads = [
            Download(path[1:], address + path, hashlib.sha256(content).hexdigest(), path == "/lfw")
            for path, content in server.files.items()
        ]
        monkeypatch.setattr(Lfw, "downloads", downloads)
        return server

    yield serve
    server.shutdown()
    server.server_close()
    thread.join()


def files_under(folder):
    found = (file for file in folder.rglob("*") if not file.is_dir())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def statuses(cli):
    entries = json.loads(cli("data", "list", "--data", "sets", "--json")[1])
    return {entry["name"]: (entry["status"], entry["samples"]) for entry in entries}


@pytest.mark.parametrize("pack", [tar, zipped])
def test_a_fetched_set_can_be_read_and_is_not_fetched_again(cli, publish, tmp_path, pack):
    server = publish(pack(IMAGES))
    assert statuses(cli)["lfw"] == ("missing", None)
    assert [cli("data", "fetch", "lfw", "--data", "sets")[0] for _ in range(2)] == [0, 0]
    assert files_under(tmp_path / "sets/lfw") == {"pairs.txt": PAIRS, **IMAGES}
    assert statuses(cli)["lfw"] == ("present", 3)
    assert server.asked == ["/pairs.txt", "/lfw"]


@pytest.mark.parametrize(
    ("fault", "message"), [("cut", "broke off"), ("corrupt", "checksum"), ("gone", "answered 404")]
)
def test_a_bad_download_leaves_nothing_and_can_be_resumed(cli, publish, tmp_path, fault, message):
    publish(tar(IMAGES), lfw=fault)
    status, _, errors = cli("data", "fetch", "lfw", "--data", "sets")
    assert status == 2 and message in errors
    assert [each.name for each in (tmp_path / "sets").rglob("*")] == ["lfw", "pairs.txt"]
    assert statuses(cli)["lfw"] == ("not usable", None)
    server = publish(tar(IMAGES))
    assert cli("data", "fetch", "lfw", "--data", "sets")[0] == 0
    assert server.asked == ["/lfw"]


def test_an_interruption_while_unpacking_leaves_nothing(cli, publish, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    publish(tar(IMAGES))
    monkeypatch.setattr("biofw.data.downloads.shutil.copyfileobj", interrupt)
    assert cli("data", "fetch", "lfw", "--data", "sets")[0] == 130
    assert files_under(tmp_path / "sets") == {"lfw/pairs.txt": PAIRS}


@pytest.mark.parametrize(
    ("pack", "name", "content"),
    [
        (tar, "lfw/../../../out", b"x"),
        (tar, "{here}/out", b"x"),
        (tar, "lfw/link", "../../.."),
        (zipped, "../../out", b"x"),
        (zipped, "..\\..\\out", b"x"),
    ],
)
def test_an_archive_cannot_write_outside_its_folder(cli, publish, tmp_path, pack, name, content):
    publish(pack({**IMAGES, name.format(here=tmp_path): content}))
    status, _, errors = cli("data", "fetch", "lfw", "--data", "sets")
    assert status == 2 and "was refused" in errors
    assert files_under(tmp_path) == {"sets/lfw/pairs.txt": PAIRS}


def test_files_placed_by_hand_are_kept(cli, publish, tmp_path):
    publish(tar(IMAGES))
    (folder := tmp_path / "sets/lfw").mkdir(parents=True)
    (folder / "pairs.txt").write_bytes(b"mine")
    status, _, errors = cli("data", "fetch", "lfw", "--data", "sets")
    assert status == 0 and "differs from the published file" in errors
    assert files_under(folder) == {"pairs.txt": b"mine", **IMAGES}


def test_a_set_without_a_download_says_where_to_get_it(cli, tmp_path):
    status, _, errors = cli("data", "fetch", "orl", "--data", "sets")
    assert status == 2 and "att_faces.zip" in errors
    toys.orl_folder(tmp_path / "sets")
    out = cli("data", "list", "--data", "sets")[1]
    assert "orl: present, 12 samples" in out and "viper: missing" in out and "VIPeR.v1.0.zip" in out


def test_the_checksums_are_those_of_the_real_text_files(data):
    lists = [each for each in Lfw.downloads if not each.archive]
    digests = [hashlib.sha256((data / "lfw" / each.name).read_bytes()) for each in lists]
    assert [digest.hexdigest() for digest in digests] == [each.sha256 for each in lists]


def test_the_downloads_are_all_that_the_bundled_lfw_protocols_read(data, tmp_path):
    (tmp_path / "lfw").mkdir()
    for download in Lfw.downloads:
        (tmp_path / "lfw" / download.name).symlink_to(data / "lfw" / download.name)
    files = (Path(__file__).parents[2] / "protocols").glob("lfw*.yaml")
    recipes = {str(each.written()): each for each in (read_protocol(f).dataset for f in files)}
    for recipe in recipes.values():
        samples = recipe.build().read(tmp_path / "lfw").samples
        assert all(sample.file.is_file() for sample in samples)
        if recipe.parameters.get("annotations", True):
            assert sum(sample.landmarks is None for sample in samples) <= 2
    assert len(recipes) >= 5


WEIGHED = """
from dataclasses import dataclass
from pathlib import Path
from biofw.api import Descriptor, Download, fetched

@dataclass
class It(Descriptor):
    weights: Path = fetched(Download("weights.txt", "{url}", "{sha256}"))

    def apply(self, images):
        return [each.grey()[0, :len(self.weights.read_bytes())] for each in images]
"""


def test_any_component_has_its_fetched_file_by_default(publish, site, tmp_path, monkeypatch):
    monkeypatch.delenv("BIOFW_DATA", raising=False)
    server = publish(b"")
    source = WEIGHED.format(url=Lfw.downloads[0].url, sha256=Lfw.downloads[0].sha256)
    site.install("weighed", source, "descriptor", "weighed")
    script = f"""
import shutil, biofw
from biofw.cli import main
file = dict(name="toy", dataset={toys.FACES}, protocol="verification")
method = dict(m=dict(descriptor="weighed", comparator="cosine"))
try:
    biofw.run(file, method, data="sets")
except biofw.InputError as error:
    print(error)
assert main(["data", "fetch", "weighed", "--data", "sets"]) == 0
biofw.train(file, method, "model", data="sets", jobs=1, threshold=0.5)
shutil.move("sets", "moved")
model = biofw.load_model("model")
print(model.method.descriptor[0].weights.read_bytes())
"""
    done = site.python("-c", script)
    assert done.returncode == 0, done.stderr
    assert "Run `biofw data fetch weighed`" in done.stdout and str(PAIRS) in done.stdout
    assert files_under(tmp_path / "moved") == {"networks/weights.txt": PAIRS}
    assert server.asked == ["/pairs.txt"]


def test_an_unknown_name_or_a_component_without_a_file_cannot_be_fetched(cli):
    assert "'yunet'" in cli("data", "fetch", "yunett", "--data", "sets")[2]
    assert "no download for 'cosine'" in cli("data", "fetch", "cosine", "--data", "sets")[2]
