import threading

import numpy as np
import pytest
import torch

from explorer.core.errors import ExplorerError
from explorer.models.analysis.alignment import TEMPLATE
from explorer.models.recognition.function import Function, FunctionError
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.recognizer import BUILT_IN, built_in_path

IMAGE = np.random.default_rng(0).integers(256, size=(150, 130, 3), dtype=np.uint8)
IMAGE.flags.writeable = False
ROW = [1.0, -2.0, 0.5]


def features(function):
    return load_recognizer(function).features_of(IMAGE, TEMPLATE)


@pytest.mark.parametrize(
    "returned",
    [
        ROW,
        np.array([ROW]),
        torch.tensor([ROW], requires_grad=True),
        torch.tensor(ROW, dtype=torch.float16),
        torch.tensor(ROW, dtype=torch.bfloat16),
    ],
)
def test_any_row_of_numbers_is_an_embedding(returned):
    found = features(lambda _: returned)
    assert found.dtype == np.float32 and found.tolist() == ROW


@pytest.mark.parametrize("returned", [None, [], np.zeros((0, 8)), [0, 0], [1, np.nan], [1, np.inf]])
def test_an_empty_or_invalid_embedding_is_a_failure(returned):
    assert features(lambda _: returned) is None


@pytest.mark.parametrize("returned", [0.5, np.ones((2, 8)), "face", {"embedding": ROW}, [ROW, [1]]])
def test_anything_else_is_refused_by_name(returned):
    with pytest.raises(FunctionError, match="vendor returned"):
        features(Function(lambda _: returned, "vendor"))


def test_embeddings_keep_one_length_and_outlive_a_reused_buffer():
    buffer = np.float32(ROW)
    recognizer = load_recognizer(lambda _, rows=iter([buffer, np.ones(4)]): next(rows))  # noqa: B008
    first = recognizer.features_of(IMAGE, TEMPLATE)
    buffer[:] = 0
    assert first.tolist() == ROW
    with pytest.raises(FunctionError, match=r"\(4,\) after one of \(3,\)"):
        recognizer.features_of(IMAGE, TEMPLATE)


def test_a_function_that_raises_is_named_with_the_cause():
    def vendor(_):
        raise OSError("no licence")

    with pytest.raises(FunctionError, match=r"vendor raised OSError.*no licence") as raised:
        features(vendor)
    assert isinstance(raised.value.__cause__, OSError)
    with pytest.raises(ExplorerError, match="a name, a path or a function"):
        load_recognizer(3)


@pytest.mark.parametrize(("aligned", "shape"), [(True, [112, 112, 3]), (False, [150, 130, 3])])
def test_a_function_may_write_on_its_picture(aligned, shape):
    def scribble(image):
        image[:] = 0
        return image.shape

    assert features(Function(scribble, aligned=aligned)).tolist() == shape


def test_a_function_and_a_model_have_one_interface():
    model = load_recognizer(built_in_path())
    function = load_recognizer(model.features)
    assert np.array_equal(function.features_of(IMAGE, TEMPLATE), model.features_of(IMAGE, TEMPLATE))
    assert (function.name, function.sha256, function.fingerprint, function.record) == ("features", "", "", None)
    assert model.record["name"] == BUILT_IN and list(model.map(abs, [-1, -2])) == [1, 2]
    assert set(function.map(lambda _: threading.current_thread(), range(4))) == {threading.current_thread()}
