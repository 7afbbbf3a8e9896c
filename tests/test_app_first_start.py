"""The app's first start, which downloads its recogniser and its detector: here from a server on loopback."""

import hashlib
import http.server
import json
import shutil
import threading

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from playwright.sync_api import expect

from explorer.core import pictures
from explorer.dataset.metadata import exported_subjects
from explorer.models import store
from explorer.models.analysis.face_detector import YUNET, YUNET_MARGIN, YUNET_SIDE
from explorer.models.generators.config import DEFAULT_GENERATOR
from explorer.models.recognition.recognizer import PREFERRED
from tests.app_server import Server, click, open_tab
from tests.test_store import MODEL, Handler, zipped

# Runs the app with other addresses and checksums for its downloads.
START = """
import dataclasses, json, sys
from explorer import cli
from explorer.models import store
for name, fields in json.loads(sys.argv[1]).items():
    store.DOWNLOADS[name] = dataclasses.replace(store.DOWNLOADS[name], mirror="", **fields)
cli.main(["app", *sys.argv[2:]])
"""


def detector_that_finds(landmarks):
    """With YuNet's input and outputs, and one answer for any picture of 256 px."""
    side, nodes, outputs = YUNET_SIDE + 2 * YUNET_MARGIN, [], []
    answers = {"cls": [1], "obj": [1], "bbox": [5, 5, 1.6, 1.6], "kps": (landmarks.ravel() + YUNET_MARGIN) / 32}
    nodes.append(helper.make_node("GlobalAveragePool", ["input"], ["mean"]))
    weights = []
    for kind, answer in answers.items():
        for stride in (8, 16, 32):
            name, values = f"{kind}_{stride}", np.zeros((1, (side // stride) ** 2, len(answer)), np.float32)
            values[0, 0] = np.multiply(answer, stride == 32)
            arrays = {
                "w": np.zeros((values.size, 3, 1, 1), np.float32),
                "b": values.ravel(),
                "s": np.array(values.shape),
            }
            weights += [numpy_helper.from_array(array, part + name) for part, array in arrays.items()]
            nodes.append(helper.make_node("Conv", ["mean", f"w{name}", f"b{name}"], [f"c{name}"], kernel_shape=[1, 1]))
            nodes.append(helper.make_node("Reshape", [f"c{name}", f"s{name}"], [name]))
            outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, values.shape))
    picture = helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, side, side])
    graph = helper.make_graph(nodes, "detector", [picture], outputs, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=7).SerializeToString()


@pytest.fixture
def makers():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.faults, server.requests = [], []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_first_start_downloads_a_recogniser_and_a_detector_and_uses_them(
    built, new_page, faults, makers, editor, tmp_path
):
    face = editor.original(int(exported_subjects(built)["seed"][0])).shot
    (tmp_path / "face.png").write_bytes(pictures.encode(face.image))
    models, paths = (
        {PREFERRED: MODEL, YUNET: detector_that_finds(face.landmarks)},
        {PREFERRED: "/pack.zip", YUNET: "/yunet"},
    )
    makers.files = {"/pack.zip": zipped(MODEL), "/yunet": models[YUNET]}
    sources = {
        name: {
            "source": f"http://127.0.0.1:{makers.server_port}{paths[name]}",
            "sha256": hashlib.sha256(model).hexdigest(),
        }
        for name, model in models.items()
    }
    # The generator comes by pip, and what is derived from it takes long to make again.
    (cache := tmp_path / "cache").mkdir()
    for path in (store.fetch(DEFAULT_GENERATOR), *store.cache_folder().glob("strangers-*")):
        shutil.copy(path, cache)
    (cache / "graphs").symlink_to(store.cache_folder() / "graphs")
    server = Server(tmp_path / "workspace")
    server.command = ["-c", START, json.dumps(sources)]
    server.start(**{store.CACHE_VARIABLE: str(cache)}, no_proxy="127.0.0.1")
    try:
        page = new_page(app=server)
        expect(page.locator("#recognizer")).to_have_text(f"The recogniser is {PREFERRED}.")
        expect(page.locator("#verdict")).to_contain_text("recognised")
        open_tab(page, "Results")
        expect(page.locator("#results-message")).to_contain_text("no results yet")
        open_tab(page, "Ageing")
        page.get_by_label("A folder", exact=True).check()
        page.fill("#study-path input", str(tmp_path / "face.png"))
        page.fill("#study-oldest input", "80")
        click(page, "Run the study")
        expect(page.locator("#ageing-job")).to_contain_text("first-study: done.")
        page.close()
    finally:
        server.kill()
    manifest = json.loads((server.workspace / "ageing/first-study/ageing.json").read_text())
    assert manifest["detector"] == YUNET and [each["source"] for each in manifest["recognizers"]] == [PREFERRED]
    assert makers.requests == [("/pack.zip", 0), ("/yunet", 0)] and faults == []
    assert all((cache / store.DOWNLOADS[name].file_name).read_bytes() == model for name, model in models.items())
