import functools
import http.server
import threading
import zipfile

import pytest

from explorer.api import ExplorerError
from explorer.core.files import sha256
from explorer.models import store
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.recognizer import BUILT_IN, PREFERRED, built_in_path
from explorer.ui.workspace import Workspace


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """An empty cache, and a server on loopback that stands in for InsightFace's. Returns its pack."""
    served = tmp_path / "served"
    served.mkdir()
    with zipfile.ZipFile(served / "pack.zip", "w") as pack:
        pack.write(built_in_path(), "pack/w600k_mbf.onnx")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/pack.zip"
        monkeypatch.setitem(
            store.DOWNLOADS, PREFERRED, store.Download("w600k_mbf.onnx", sha256(built_in_path()), address)
        )
        monkeypatch.setenv(store.CACHE_VARIABLE, str(tmp_path / "cache"))
        yield served / "pack.zip"
        server.shutdown()


def test_the_default_is_downloaded_once(mirror, capsys):
    assert load_recognizer().name == PREFERRED and "100%" in capsys.readouterr().err
    mirror.unlink()
    assert load_recognizer().name == PREFERRED


def test_a_damaged_copy_is_replaced_or_named(mirror):
    store.fetch(PREFERRED).write_bytes(b"damaged")
    assert sha256(store.fetch(PREFERRED)) == sha256(built_in_path())
    store.fetch(PREFERRED).write_bytes(b"damaged")
    mirror.unlink()
    with pytest.raises(ExplorerError, match="is damaged and could not be downloaded"):
        store.fetch(PREFERRED)


def test_a_download_with_the_wrong_checksum_is_not_kept(mirror):
    with zipfile.ZipFile(mirror, "w") as pack:
        pack.writestr("w600k_mbf.onnx", "something else")
    with pytest.raises(ExplorerError, match="wrong checksum"):
        store.fetch(PREFERRED)
    assert not list(store.cache_folder().glob("*"))


def test_only_the_default_falls_back_to_the_built_in_model(mirror, capsys):
    mirror.unlink()
    assert load_recognizer().name == BUILT_IN and f"{BUILT_IN} is used" in capsys.readouterr().err
    with pytest.raises(ExplorerError, match="Check the network"):
        load_recognizer(PREFERRED)


def test_a_workspace_leaves_a_fallback_and_keeps_a_named_recogniser(mirror, tmp_path):
    pack = mirror.rename(mirror.with_name("away.zip"))
    assert Workspace(tmp_path / "workspace").recognizer.name == BUILT_IN
    pack.rename(mirror)
    assert Workspace(tmp_path / "workspace").recognizer.name == PREFERRED
    assert Workspace(tmp_path / "workspace", BUILT_IN).recognizer.name == BUILT_IN
    assert Workspace(tmp_path / "workspace").recognizer.name == BUILT_IN


def test_the_generator_with_no_package_index(tmp_path, monkeypatch, run):
    monkeypatch.setenv(store.CACHE_VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    status, _, error = run("face", "--seed", 1, "-o", tmp_path / "face.png")
    assert status == 1 and "Check the network connection" in error and not (tmp_path / "face.png").exists()


def test_a_model_that_is_published_bare_is_downloaded_too(mirror, monkeypatch):
    mirror.with_name("bare.onnx").write_bytes(built_in_path().read_bytes())
    address = store.DOWNLOADS[PREFERRED].source.replace("pack.zip", "bare.onnx")
    monkeypatch.setitem(store.DOWNLOADS, "auraface", store.Download("auraface.onnx", sha256(built_in_path()), address))
    assert load_recognizer("auraface").name == "auraface"


def test_a_hub_download_that_breaks_off_is_explained(monkeypatch):
    class HttpLibraryError(Exception):
        pass

    def cut_off(*arguments):
        raise HttpLibraryError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", cut_off)
    with pytest.raises(ExplorerError, match="could not be downloaded"):
        store.fetch_from_hub("hf://owner/repo/file.onnx")
