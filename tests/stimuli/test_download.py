import dataclasses
import hashlib
import io
import socket
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote

import numpy as np
import pytest

from itbench_stimuli import (
    DATASETS,
    DatasetFile,
    DatasetSpec,
    StimulusError,
    download,
    fetch,
    find,
    find_all,
)

FACES = [f"s{person}/{number}.pgm" for person in range(1, 9) for number in range(1, 11)]


def create_zip(names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(name, b"P5")
    return buffer.getvalue()


def create_tar(names, link=None):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        if link:
            member = tarfile.TarInfo("link")
            member.type, member.linkname = tarfile.SYMTYPE, link
            archive.addfile(member)
        for name in names:
            archive.addfile(tarfile.TarInfo(name))
    return buffer.getvalue()


def strip_downloads(name):
    """Return a built-in spec without its publisher's URL and checksum."""
    return dataclasses.replace(DATASETS[name], files=())


ORL = strip_downloads("orl")
PLUGIN = """
import itbench
from itbench_stimuli import read_image_directories

def load(directory):
    return {result} if directory.name == "toys" else None

@itbench.hookimpl
def itbench_datasets():
    return [itbench.DatasetSpec("toys", "turntable", load, "Toys 1.0", [({url!r}, None, "a.zip")])]
"""


@pytest.fixture(autouse=True)
def bypass_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def serve():
    """Return a function that serves bytes, or a mapping of paths to bytes, on loopback."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = server.body[self.path] if isinstance(server.body, dict) else server.body
            self.send_response(server.status)
            self.send_header("Content-Length", len(body) + server.missing_bytes)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    def set_response(body, status=200, missing_bytes=0):
        server.body, server.status, server.missing_bytes = body, status, missing_bytes
        return f"http://127.0.0.1:{server.server_port}/archive"

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield set_response
        server.shutdown()


@pytest.mark.integration
@pytest.mark.parametrize("create_archive", [create_zip, create_tar])
@pytest.mark.parametrize("prefix", ["", "att_faces/"])
def test_find_locates_fetched_dataset(tmp_path, serve, capsys, create_archive, prefix):
    directory = fetch(
        ORL, tmp_path / "data", url=serve(create_archive(prefix + name for name in FACES))
    )
    assert list((tmp_path / "data").iterdir()) == [directory]
    assert len(find("faces", tmp_path / "data")[0].objects) == 8
    assert " kB" in capsys.readouterr().err.replace("bytes", "kB")


def test_existing_copy_is_not_overwritten(tmp_path, serve, capsys):
    directory = fetch(ORL, tmp_path, url=serve(create_zip(FACES)), progress=False)
    assert capsys.readouterr().err == ""
    assert fetch(ORL, tmp_path, url=serve(b"", status=500)) == directory
    (directory / FACES[0]).unlink()
    with pytest.raises(StimulusError, match="Move or delete it"):
        fetch(ORL, tmp_path, url=serve(create_zip(FACES)))
    assert (directory / FACES[1]).exists()


def test_checksum_is_verified(tmp_path, serve):
    body = create_zip(FACES)
    url = serve(create_zip([*FACES, "extra"]))
    spec = dataclasses.replace(
        ORL, files=[(url, f"sha1:{hashlib.sha1(body).hexdigest()}", "a.zip")]
    )
    with pytest.raises(StimulusError, match="sha1 checksum"):
        fetch(spec, tmp_path)
    assert not list(tmp_path.iterdir())
    assert fetch(spec, tmp_path, url=serve(body)).is_dir()


@pytest.mark.parametrize("use_mirror", [False, True])
def test_fetch_installs_plain_files_and_archives(tmp_path, serve, use_mirror):
    bodies = {
        "rates.npy": b"rates",
        "raw.zip": create_zip(["a"]),
        "my images/all.tgz": create_tar(["b"]),
    }
    base_url = serve({f"/archive/{quote(name)}": body for name, body in bodies.items()})
    publisher = f"{base_url}/moved" if use_mirror else base_url
    files = [
        DatasetFile(f"{publisher}/rates.npy", hashlib.sha256(b"rates").hexdigest().upper()),
        DatasetFile(f"{publisher}/raw.zip", extract=False),
        DatasetFile(f"{publisher}/my%20images/all.tgz", name="my images/all.tgz"),
    ]

    def load_rates(directory):
        return np.arange(3) if (directory / "rates.npy").exists() else None

    spec = DatasetSpec("Units", "neural", load_rates, "Units 1.0", files)
    directory = fetch(spec, tmp_path, url=base_url if use_mirror else None)
    paths = {
        path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()
    }
    assert paths == {"Units/rates.npy", "Units/raw.zip", "Units/my images/b"}
    assert (directory / "raw.zip").read_bytes() == bodies["raw.zip"]
    assert find("neural", tmp_path, [spec])[0].tolist() == [0, 1, 2]
    assert fetch(spec, tmp_path, url=serve(b"", status=500)) == directory


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("../toys", [], "cannot name a data set's directory"),
        ("toys", [("http://127.0.0.1/a", None, "../a")], "relative file path"),
        ("toys", [("http://127.0.0.1/", None)], "relative file path"),
        ("toys", [("http://127.0.0.1/a", "md5:abc")], "not a valid md5 digest"),
        ("toys", [("http://127.0.0.1/1/a", None), ("http://127.0.0.1/2/a", None)], "same name"),
    ],
)
def test_invalid_spec_is_rejected(name, files, message):
    with pytest.raises(ValueError, match=message):
        DatasetSpec(name, "turntable", lambda directory: None, "Toys 1.0", files)


def test_builtin_specs_expose_url_and_checksum():
    assert DATASETS["orl"].url.endswith("/att_faces.zip")
    files = [(name, file) for name, spec in DATASETS.items() for file in spec.files]
    assert [name for name, file in files if not file.checksum] == ["aloi"]


@pytest.mark.integration
@pytest.mark.parametrize(
    "name", ["majaj-hong-640", "cowley-v4", "kalfas-shapes", "kriegeskorte-92"]
)
def test_command_fetches_neural_dataset_into_cache(shared, serve, cli, tmp_path, monkeypatch, name):
    monkeypatch.setenv("ITBENCH_CACHE", str(tmp_path / "cache"))
    origin, files = shared / "neural" / name.replace("-", "_"), DATASETS[name].files
    url = serve({f"/archive/{file.name}": (origin / file.name).read_bytes() for file in files})
    status, output = cli("fetch", name, "--url", url)
    assert status == 0
    assert DATASETS[name].citation in output
    (dataset,), skipped = find_all("neural", tmp_path / "cache" / "data")
    assert (dataset.name, skipped) == (name, [])
    assert dataset.pictures[-1].load().shape == (256, 256)

    (tmp_path / "cache" / "data" / name / files[-1].name).write_bytes(b"")
    status, output = cli("fetch", name, "--url", url)
    assert status == 2
    assert files[-1].name in output
    assert "Move or delete it" in output


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ({"body": b"", "status": 404}, "HTTP status 404.*extract it into.*orl_faces"),
        ({"body": create_zip(FACES), "missing_bytes": 100}, "Cannot download"),
        ({"body": b"<html>Sign in</html>"}, "not a valid zip or tar"),
        ({"body": create_tar(FACES)[:-200]}, "not a valid zip or tar"),
        ({"body": create_zip([])}, "empty archive"),
        ({"body": create_zip(FACES[1:])}, "does not contain a complete orl"),
        ({"body": create_zip(FACES[:10])}, "does not contain a complete orl"),
        ({"body": create_zip([*FACES, "../../stray"])}, "outside its directory"),
        ({"body": create_tar([*FACES, "../../stray"])}, "outside its directory"),
    ],
    ids=range(9),
)
def test_failed_fetch_leaves_no_files(tmp_path, serve, response, message):
    with pytest.raises(StimulusError, match=message):
        fetch(ORL, tmp_path, url=serve(**response))
    assert not list(tmp_path.iterdir())


def test_fetch_extracts_tar_inside_zip(tmp_path, serve):
    buffer = io.BytesIO()
    names = [f"101_ObjectCategories/{name}/image_0001.jpg" for name in ("ant", "cup")]
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("caltech-101/101_ObjectCategories.tar.gz", create_tar(names))
        archive.writestr("caltech-101/Annotations.tar", create_tar(["Annotations/ant/1.mat"]))
        archive.writestr("__MACOSX/caltech-101/._101_ObjectCategories.tar.gz", b"metadata")
    directory = fetch(strip_downloads("caltech-101"), tmp_path, url=serve(buffer.getvalue()))
    assert list(find("categories", tmp_path)[0].objects) == ["ant", "cup"]
    assert not list(directory.rglob("101_ObjectCategories.tar.gz"))


def test_symlinks_are_not_extracted(tmp_path, serve):
    directory = fetch(ORL, tmp_path / "data", url=serve(create_tar(FACES, link=str(tmp_path))))
    assert not (directory / "link").is_symlink()


def test_archive_over_size_limit_is_rejected(tmp_path, serve, monkeypatch):
    monkeypatch.setattr(download, "MAX_EXTRACTED_BYTES", 100)
    with pytest.raises(StimulusError, match="would extract to over"):
        fetch(ORL, tmp_path, url=serve(create_zip(FACES)))


def test_connection_error_names_target_directory(tmp_path):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        with pytest.raises(StimulusError, match=r"Cannot download.*extract it into.*coil-20"):
            fetch(
                "coil-20", tmp_path, url=f"http://127.0.0.1:{unlistening_socket.getsockname()[1]}/"
            )


def test_unknown_name_error_suggests_nearest(tmp_path):
    with pytest.raises(StimulusError, match="Did you mean coil-20"):
        fetch("coil-2", tmp_path)


@pytest.mark.integration
@pytest.mark.parametrize("prefix", ["", "toys/"])
def test_command_fetches_plugin_dataset_and_prints_credit(serve, cli, tmp_path, prefix):
    url = serve(create_zip([f"{prefix}ball/1.png", f"{prefix}cube/1.png"]))
    source = PLUGIN.format(url=url, result="read_image_directories(directory)")
    (tmp_path / "plugin.py").write_text(source)
    status, output = cli("fetch", "toys", "--plugin", "plugin.py")
    assert status == 0
    assert "Credit: Toys 1.0" in output
    assert (tmp_path / "data/toys" / prefix / "cube/1.png").exists()
    status, output = cli("fetch", "--help", "--plugin", "plugin.py")
    assert status == 0
    assert all(f"\n  {name} " in output for name in [*DATASETS, "toys"])


def test_command_exits_1_if_plugin_load_raises(serve, cli, tmp_path):
    (tmp_path / "plugin.py").write_text(PLUGIN.format(url=serve(create_zip(FACES)), result="1 / 0"))
    status, output = cli("fetch", "toys", "--plugin", "plugin.py")
    assert status == 1
    assert "dataset toys failed: ZeroDivisionError" in output
    assert not list((tmp_path / "data").iterdir())


def test_command_without_dataset_lists_choices(cli):
    status, output = cli("fetch")
    assert status == 2
    assert ", ".join(DATASETS) in output


def test_command_error_names_target_directory(serve, cli, tmp_path):
    status, output = cli("fetch", "ATT_faces", "--data", "sets", "--url", serve(b"", status=404))
    assert status == 2
    assert "extract it into sets" in output
    assert not list((tmp_path / "sets").iterdir())
