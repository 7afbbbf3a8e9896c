"""Finds the shipped models, and downloads the others once into a cache, checked by hash."""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import pooch

from explorer.core.errors import ExplorerError, check_choice, suggestion
from explorer.core.files import atomic_path, sha256

CACHE_VARIABLE = "FACE_EXPLORER_CACHE"
INSIGHTFACE = "https://github.com/deepinsight/insightface/releases/download/v0.7"
HUB = "https://huggingface.co"


USUAL = ("mobilestylegan", "w600k_mbf", "yunet")
NGC = "https://api.ngc.nvidia.com/v2/models/nvidia/research"
NVIDIA_GENERATORS = (
    *(f"stylegan3-{kind}-{data}" for kind in "tr" for data in ("ffhq-1024x1024", "ffhqu-1024x1024", "ffhqu-256x256")),
    *(f"stylegan2-ffhq-{side}x{side}" for side in (1024, 512, 256)),
    *(f"stylegan2-ffhqu-{side}x{side}" for side in (1024, 256)),
)


@dataclass(frozen=True)
class Download:
    file_name: str
    sha256: str
    """Empty where the maker publishes none."""
    source: str
    """A pip requirement, or the address of the file or of a zip that holds it."""

    def matches(self, path: Path) -> bool:
        return not self.sha256 or sha256(path) == self.sha256


DOWNLOADS = {
    "mobilestylegan": Download(
        "random_face-2021.7.21.1-py3-none-any.whl",
        "e5d10e2be7df63f06123855ec591ca35dcb1d059eba47ddcb175d7d26b4019b5",
        "random-face==2021.7.21.1",
    ),
    "w600k_mbf": Download(
        "w600k_mbf.onnx",
        "9cc6e4a75f0e2bf0b1aed94578f144d15175f357bdc05e815e5c4a02b319eb4f",
        f"{INSIGHTFACE}/buffalo_sc.zip",
    ),
    "w600k_r50": Download(
        "w600k_r50.onnx",
        "4c06341c33c2ca1f86781dab0e829f88ad5b64be9fba56e56bc9ebdefc619e43",
        f"{INSIGHTFACE}/buffalo_l.zip",
    ),
    "glintr100": Download(
        "glintr100.onnx",
        "4ab1d6435d639628a6f3e5008dd4f929edf4c4124b1a7169e1048f9fef534cdf",
        f"{INSIGHTFACE}/antelopev2.zip",
    ),
    "auraface": Download(
        "auraface.onnx",
        "a7933ea5330113b01c9b60351d8f4c33003f145d8470ac5f0e52ee2effe25c60",
        f"{HUB}/fal/AuraFace-v1/resolve/main/glintr100.onnx",
    ),
    "sface": Download(
        "face_recognition_sface_2021dec.onnx",
        "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
        f"{HUB}/opencv/face_recognition_sface/resolve/main/face_recognition_sface_2021dec.onnx",
    ),
    "yunet": Download(
        "face_detection_yunet_2023mar.onnx",
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
        f"{HUB}/opencv/face_detection_yunet/resolve/main/face_detection_yunet_2023mar.onnx",
    ),
} | {
    name: Download(f"{name}.pkl", "", f"{NGC}/{name.split('-')[0]}/versions/1/files/{name}.pkl")
    for name in NVIDIA_GENERATORS
}


class DownloadError(ExplorerError):
    """A model's source could not be reached."""


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("face-explorer"))


def shipped(folder: str) -> Path:
    """`assets` or `boundaries`: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / folder if (package / folder).is_dir() else package.parent / folder


def _from_package_index(download: Download, folder: Path) -> Path:
    # pip knows the user's index, proxy and certificates. A wheel is only saved, never run.
    options = ["--no-deps", "--only-binary=:all:", "--retries=1", "--dest", str(folder)]
    command = [sys.executable, "-m", "pip", "download", *options, download.source]
    if subprocess.run(command, stdout=2, stderr=subprocess.DEVNULL, check=False).returncode:
        raise ConnectionError(f"pip could not get {download.source} from the package index")
    return folder / download.file_name


def _from_address(download: Download, folder: Path) -> Path:
    fetched = folder / "download"
    pooch.HTTPDownloader(progressbar=True, timeout=15)(download.source, str(fetched), None)
    if not download.source.endswith(".zip"):
        return fetched
    with zipfile.ZipFile(fetched) as archive:
        members = {Path(name).name: name for name in archive.namelist()}
        return Path(archive.extract(members[download.file_name], folder))


def fetch(name: str) -> Path:
    """The checked file of a known model, downloaded if the cache has no sound copy."""
    download = DOWNLOADS[name]
    path = cache_folder() / download.file_name
    if path.exists() and download.matches(path):
        return path
    state = "is damaged" if path.exists() else "is not in the cache"
    get = _from_address if "://" in download.source else _from_package_index
    print(f"Downloading {name}…", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        try:
            fetched = get(download, Path(folder))
        except (OSError, zipfile.BadZipFile, KeyError) as error:
            if getattr(error, "errno", None):
                raise  # The disk's fault, not the network's.
            raise DownloadError(
                f"The model {name} {state} and could not be downloaded from {download.source}. "
                f"Check the network connection, or copy {download.file_name} into {path.parent}."
            ) from error
        if not download.matches(fetched):
            raise ExplorerError(f"The download of {name} has the wrong checksum and was discarded.")
        with atomic_path(path) as partial:
            shutil.copyfile(fetched, partial)
    return path


def fetch_all(others: Collection[str]) -> Path:
    """The usual models and `others`. One that fails does not stop the rest."""
    for name in others:
        check_choice("model", name, DOWNLOADS)
    failures = []
    for name in dict.fromkeys((*USUAL, *others)):
        try:
            fetch(name)
        except DownloadError as error:
            failures.append(str(error))
    if failures:
        raise DownloadError("\n".join(failures))
    return cache_folder()


def asset_hashes(*names: str) -> dict[str, str]:
    return {name: sha256(shipped("assets") / name) for name in names}


def fetch_from_hub(address: str) -> Path:
    """`hf://owner/repo/file`, through the Hugging Face cache."""
    from huggingface_hub import hf_hub_download

    parts = address.removeprefix("hf://").split("/", 2)
    if len(parts) < 3:
        raise ExplorerError(f"{address} should have the form hf://owner/repo/file.")
    try:
        return Path(hf_hub_download("/".join(parts[:2]), parts[2]))
    except Exception as error:  # The client lets its HTTP library's own errors through.
        if getattr(error, "errno", None):
            raise
        raise DownloadError(f"{address} could not be downloaded. Check the name and the network connection.") from error


def locate(kind: str, model: str, known: Collection[str], suffixes: Collection[str]) -> tuple[Path, str]:
    """The file of a known name, a path, a folder or `hf://owner/repo/file`, and the text that finds it again."""
    if model in known:
        return fetch(model), model
    if model.startswith("hf://"):
        return fetch_from_hub(model), model
    path = Path(model).expanduser().absolute()
    if path.is_dir():
        files = [file for file in path.iterdir() if file.name[0] != "." and file.suffix.lower() in suffixes]
        if len(files) != 1:
            raise ExplorerError(f"{path} holds {len(files)} model files. Name the {kind}'s own file.")
        path = files[0]
    if not path.exists():
        hint = f" {suggestion(model, known)}" if known else ""
        raise ExplorerError(f"The {kind} {model!r} is neither a file nor a known name.{hint}")
    return path, str(path)
