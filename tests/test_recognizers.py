import shutil

import cv2
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from explorer.api import ExplorerError, Settings
from explorer.core.files import sha256
from explorer.models import store
from explorer.models.analysis.alignment import TEMPLATE, similarity_transform, transform_points
from explorer.models.recognition.loading import load_recognizer, load_recorded
from explorer.models.recognition.recognizer import BUILT_IN, built_in_path

CROP = np.random.default_rng(1).integers(256, size=(112, 112, 3), dtype=np.uint8)


def write_model(path, scales_itself=False, seed=0, batch="N"):
    """One convolution over the whole crop. Returns its weights."""
    weight = np.random.default_rng(seed).normal(size=(32, 3, 112, 112)).astype(np.float32)
    constants = {"weight": weight, "mean": np.float32([127.5]), "scale": np.float32([1 / 127.5])}
    nodes = [
        helper.make_node("Sub", ["x", "mean"], ["centred"]),
        helper.make_node("Mul", ["centred", "scale"], ["scaled"]),
    ]
    nodes = [
        *nodes[: 2 * scales_itself],
        helper.make_node("Conv", ["scaled" if scales_itself else "x", "weight"], ["y"]),
    ]
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("x", [batch, 3, 112, 112]), ("y", [batch, 32, 1, 1]))
    ]
    graph = helper.make_graph(nodes, "model", *ports, [numpy_helper.from_array(v, k) for k, v in constants.items()])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), path)
    return weight


def with_external_weights(path):
    onnx.save(onnx.load(path), path, save_as_external_data=True, location=f"{path.name}.data")
    return path


def write_flattening(path, kind=onnx.TensorProto.FLOAT, batch="N", shape=(0, -1), step=("Add", 0.0)):
    """Its embedding is its input after one step of arithmetic."""
    nodes = [
        helper.make_node("Cast", ["x"], ["floats"], to=onnx.TensorProto.FLOAT),
        helper.make_node(step[0], ["floats", "by"], ["moved"]),
        helper.make_node("Reshape", ["moved", "shape"], ["y"]),
    ]
    ports = [helper.make_tensor_value_info("x", kind, [batch, 3, 112, 112])], [onnx.ValueInfoProto(name="y")]
    constants = [numpy_helper.from_array(np.int64(shape), "shape"), numpy_helper.from_array(np.float32(step[1]), "by")]
    graph = helper.make_graph(nodes, "model", *ports, constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), path)
    return path


@pytest.mark.parametrize(("scales_itself", "batch"), [(False, "N"), (True, "N"), (False, 1), (False, 4)])
def test_any_onnx_file_gets_rgb_in_its_own_scale(tmp_path, scales_itself, batch):
    weight = write_model(tmp_path / "mine.onnx", scales_itself, batch=batch)
    expected = np.einsum("ochw,hwc->o", weight, (CROP - 127.5) / 127.5)
    recognizer = load_recognizer(str(tmp_path))
    assert recognizer.name == "mine"
    assert recognizer.embed(CROP) == pytest.approx(expected / np.linalg.norm(expected), abs=1e-3)


def test_a_file_cannot_borrow_a_known_name_or_be_a_formula(tmp_path):
    for stem, name in ((BUILT_IN, f"{BUILT_IN}-"), ("=SUM(1)", "_SUM_1_")):
        write_model(tmp_path / f"{stem}.onnx")
        assert load_recognizer(str(tmp_path / f"{stem}.onnx")).name.startswith(name)


def test_a_recorded_model_that_has_changed_is_refused(tmp_path):
    write_model(tmp_path / "mine.onnx")
    record = load_recognizer(str(tmp_path / "mine.onnx")).record
    write_model(tmp_path / "mine.onnx", seed=1)
    with pytest.raises(ExplorerError, match="has changed"):
        load_recorded(record)


def test_bad_models_are_refused_with_the_cause(tmp_path):
    (tmp_path / "cut.onnx").write_bytes(built_in_path().read_bytes()[:100_000])
    (tmp_path / "weights.pth").write_bytes(b"a pickle")
    for name in ("landmark-detector.onnx", "attribute-estimator.onnx"):
        shutil.copy(store.shipped("assets") / name, tmp_path)
    for model, cause in {
        tmp_path / "cut.onnx": "damaged",
        tmp_path / "weights.pth": "damaged or not a checkpoint",
        tmp_path / "landmark-detector.onnx": "not a face recogniser",
        tmp_path / "attribute-estimator.onnx": "not a face recogniser",
        tmp_path: "3 model files",
        "arcface-mimi": "Did you mean arcface-mini",
        "hf://owner": "hf://owner/repo/file",
    }.items():
        with pytest.raises(ExplorerError, match=cause):
            load_recognizer(str(model))


def test_alignment_undoes_a_known_transform():
    moved = transform_points(cv2.getRotationMatrix2D((10, 20), 25, 3), TEMPLATE)
    assert transform_points(similarity_transform(moved, TEMPLATE), moved) == pytest.approx(TEMPLATE)


def test_the_built_in_model_tells_people_apart(editor):
    recognizer, faces = load_recognizer(BUILT_IN), [editor.original(seed) for seed in range(4)]
    plain = np.stack([recognizer.embed(face.shot.crop) for face in faces])
    turned = [editor.analyzer.render(editor.sketch(face, Settings(yaw=20))[-1]) for face in faces]
    similarities = plain @ np.stack([recognizer.embed(shot.crop) for shot in turned]).T
    assert np.diag(similarities).min() > similarities[~np.eye(4, dtype=bool)].max()


def test_quality_is_repeatable_and_falls_with_blur(editor):
    for seed in range(8):
        face = editor.original(seed)
        assert editor.quality.assess(face.shot.crop)[0] == face.quality
        assert editor.quality.assess(cv2.GaussianBlur(face.shot.crop, (0, 0), 5))[0] < face.quality / 2


def test_the_dropout_passes_scatter_around_the_embedding(editor):
    passes, embedding = editor.quality.passes(editor.original(0).shot.crop)
    assert passes.mean(0) @ embedding / np.linalg.norm(passes.mean(0)) > 0.98


@pytest.mark.parametrize(
    ("stated", "prepare"),
    [
        (":bgr:0..1", lambda x: x[..., ::-1] / 255),
        (":0..255", lambda x: x),
        (":BGR", lambda x: x[..., ::-1] / 127.5 - 1),
    ],
)
def test_stated_preprocessing_is_applied_recorded_and_cached_apart(tmp_path, stated, prepare):
    weight = write_model(tmp_path / "mine.onnx")
    expected = np.einsum("ochw,hwc->o", weight, prepare(CROP))
    plain, recognizer = (load_recognizer(f"{tmp_path / 'mine.onnx'}{suffix}") for suffix in ("", stated))
    assert load_recorded(recognizer.record).embed(CROP) == pytest.approx(expected / np.linalg.norm(expected), abs=1e-3)
    assert recognizer.fingerprint != plain.fingerprint and recognizer.name != plain.name


@pytest.mark.parametrize("shape", [(3, 112, 96), (112, 112, 3), (3, 160, 160)])
def test_other_input_shapes(tmp_path, shape):
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, sides)]
        for name, sides in (("x", ["N", *shape]), ("y", None))
    ]
    graph = helper.make_graph([helper.make_node("Flatten", ["x"], ["y"])], "model", *ports)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), tmp_path / "flat.onnx")
    crop = np.zeros((112, 112, 3), np.uint8)
    crop[:, 56:, 0] = 255
    seen = load_recognizer(f"{tmp_path / 'flat.onnx'}:0..1").features(crop).reshape(shape)
    red, others = np.split(np.moveaxis(seen, shape.index(3), 0), [1])
    assert not others.any() and red.mean() == pytest.approx(0.5, abs=0.01) and red[..., -1].all()


def test_a_known_model_is_known_by_its_hash_whatever_its_file_is_called(tmp_path, monkeypatch):
    write_model(tmp_path / "glintr100.onnx")
    monkeypatch.setitem(store.DOWNLOADS, "sface", store.Download("", sha256(tmp_path / "glintr100.onnx"), ""))
    recognizer = load_recognizer(str(tmp_path))
    assert (recognizer.name, recognizer.preprocessing) == ("sface", ("rgb", "0..255"))


def test_a_model_is_identified_by_its_weights_too(tmp_path):
    old, new = tmp_path / "old/model.onnx", tmp_path / "new/model.onnx"
    for seed, path in enumerate((old, new)):
        path.parent.mkdir()
        write_model(path, seed=seed)
        whole = load_recognizer(path)
        assert whole.sha256 == whole.fingerprint == sha256(path)
        assert np.array_equal(load_recognizer(with_external_weights(path)).features(CROP), whole.features(CROP))
    first, second = map(load_recognizer, (old, new))
    assert sha256(old) == sha256(new) and first.sha256 != second.sha256 and first.fingerprint != second.fingerprint
    assert load_recorded(first.record | {"sha256": sha256(old)}).fingerprint == first.fingerprint
    shutil.copy(f"{new}.data", old.parent)
    with pytest.raises(ExplorerError, match="has changed"):
        load_recorded(first.record)


def test_weights_that_are_missing_cut_off_or_elsewhere_are_named(tmp_path):
    path, weights = tmp_path / "model/mine.onnx", tmp_path / "model/mine.onnx.data"
    path.parent.mkdir()
    write_model(path)
    outside = shutil.copy(f"{with_external_weights(path)}.data", tmp_path / "outside.data")
    weights.write_bytes(weights.read_bytes()[:1000])
    with pytest.raises(ExplorerError, match=r"weights file.*cut off"):
        load_recognizer(path)
    weights.unlink()
    with pytest.raises(ExplorerError, match=r"mine\.onnx\.data, which is missing"):
        load_recognizer(path)
    weights.symlink_to(outside)
    model = onnx.load(path, load_external_data=False)
    for location in (weights.name, "../outside.data", str(outside), r"..\outside.data"):
        model.graph.initializer[0].external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(ExplorerError, match=r"outside .* own folder"):
            load_recognizer(path)


@pytest.mark.parametrize("kind", ["UINT8", "INT32", "INT64", "FLOAT16", "BFLOAT16", "DOUBLE"])
def test_an_input_of_any_number_type_gets_the_picture(tmp_path, kind):
    path = write_flattening(tmp_path / "mine.onnx", getattr(onnx.TensorProto, kind))
    recognizer, pixels = load_recognizer(path), CROP.transpose(2, 0, 1).ravel()
    assert np.abs(recognizer.features(CROP) - (pixels if "INT" in kind else pixels / 127.5 - 1)).max() < 0.01
    assert (recognizer.fingerprint == sha256(path)) == ("INT" not in kind)


@pytest.mark.parametrize(("kind", "stated"), [("UINT8", ":0..1"), ("INT8", "")])
def test_integers_that_cannot_hold_the_scale_are_refused(tmp_path, kind, stated):
    with pytest.raises(ExplorerError, match="cannot hold the scale"):
        load_recognizer(f"{write_flattening(tmp_path / 'mine.onnx', getattr(onnx.TensorProto, kind))}{stated}")


@pytest.mark.parametrize("shape", [(4, -1), (4, 3 * 112 * 112), (0, -1)])
def test_a_fixed_batch_gives_one_pictures_embedding(tmp_path, shape):
    recognizer = load_recognizer(f"{write_flattening(tmp_path / 'mine.onnx', batch=4, shape=shape)}:0..255")
    assert np.array_equal(recognizer.features(CROP), CROP.transpose(2, 0, 1).ravel())


@pytest.mark.parametrize(
    ("step", "low", "high"), [(("Div", 255), 0, 1), (("Mul", 1 / 127.5), 0, 2), (("Mul", 3), -3, 3)]
)
def test_a_model_that_shrinks_its_own_input_gets_bytes(tmp_path, step, low, high):
    recognizer = load_recognizer(write_flattening(tmp_path / "mine.onnx", step=step))
    assert np.percentile(recognizer.features(CROP), [0, 100]) == pytest.approx([low, high])
    assert (recognizer.fingerprint == recognizer.sha256) == (low < 0)


def test_a_model_that_sees_no_difference_between_pictures_is_refused(tmp_path):
    path = write_flattening(tmp_path / "mine.onnx", step=("Add", -127.5))
    with pytest.raises(ExplorerError, match="every picture the same embedding with :rgb:-1"):
        load_recognizer(path)
    assert load_recognizer(f"{path}:0..255").name == "mine_0..255"


def test_a_folder_gives_the_recogniser_of_an_insightface_pack(tmp_path):
    for name in ("det_10g.onnx", "w600k_r50.onnx"):
        write_model(tmp_path / name)
    (tmp_path / "backbone.pt").touch()
    assert load_recognizer(tmp_path).source == str(tmp_path / "w600k_r50.onnx")
