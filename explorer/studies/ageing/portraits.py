"""Takes one photograph through alignment, selection, ageing and embedding. Each step is saved, and done once."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from explorer.core import pictures
from explorer.core.errors import ExplorerError
from explorer.core.files import cached_arrays, write_file
from explorer.core.groups import ADULT_AGE
from explorer.core.parallel import parallel_map
from explorer.evaluation.embedding import Face, embed_faces
from explorer.models.analysis.alignment import portrait
from explorer.models.analysis.analyzer import AnalyzedImage, FaceAnalyzer
from explorer.models.analysis.attributes import age_of, demographics_of
from explorer.models.analysis.face_detector import Detector, upright_face
from explorer.models.recognition.loading import AnyRecognizer
from explorer.photos.collection import Entry
from explorer.photos.reading import decoded
from explorer.studies.ageing.agers import Ager
from explorer.studies.ageing.folder import AGES, ORIGINAL, PICTURES, StudyFolder

AGED, NOT_SELECTED, SKIPPED = "aged", "not_selected", "skipped"
# The attribute estimator's estimate under which a photograph is a child's, whatever its label says.
CHILD = 18


class Outcome(NamedTuple):
    row: dict[str, Any]
    """Of `photographs.csv`."""
    measured_ages: np.ndarray | None = None
    digest: bytes = b""
    """Of the aligned portrait."""
    faces: Callable[[], Iterable[Face]] | None = None
    """Each of `PICTURES`, or the original alone."""
    embeddings: tuple[np.ndarray, ...] = ()
    """Of those faces, by each recogniser."""


class PortraitPipeline:
    """With no `detector` the pictures are generated ones, which are portraits already.

    With no `ager`, only those who have been aged are studied.
    """

    def __init__(
        self,
        folder: StudyFolder,
        analyzer: FaceAnalyzer,
        detector: Detector | None,
        ager: Ager | None,
        selected: tuple[int, int],
    ) -> None:
        self._folder, self._analyzer, self._detector, self._ager = folder, analyzer, detector, ager
        self._selected = selected

    def _shot(self, entry: Entry) -> tuple[AnalyzedImage, bytes]:
        """Also what tells its aged pictures from any others: its content, so that a renamed one is not aged again."""
        image = decoded(content := entry.read(), entry.name)
        if self._detector is None:
            return self._analyzer.measure(image), entry.name.encode()
        upright, landmarks = upright_face(self._detector, image, entry.name)
        # Version 0.2.2 aged a turned photograph as it lay.
        mark = b"" if np.array_equal(upright, image) else b" upright"
        return self._analyzer.measure(portrait(upright, landmarks)), content + mark

    def _age_and_save(self, entry: Entry, key: str, shot: AnalyzedImage, age: float) -> dict[str, Any]:
        if self._ager is None:
            raise ExplorerError(f"{entry.name} was not aged by the models that began this study. Use a new folder.")
        shots = [shot, *self._ager.at_ages(shot, age, [age, *AGES])]
        if any(age_of(each.attributes) < ADULT_AGE for each in shots[1:]):
            raise ExplorerError(f"{entry.name} would look under {ADULT_AGE} once edited.")
        for name, each in zip(PICTURES, shots, strict=True):
            if self._detector is None:
                content = pictures.encode(each.image)
            else:
                content = pictures.encode_real(each.image, is_edited=name != ORIGINAL)
            write_file(self._folder.picture(key, name), content)
        return {"ages": [age_of(each.attributes) for each in shots], "landmarks": [each.landmarks for each in shots]}

    def _aged(self, entry: Entry, key: str, shot: AnalyzedImage, age: float) -> dict[str, np.ndarray]:
        saved = self._folder.work / "aged" / f"{key}.npz"
        if not all(self._folder.picture(key, name).exists() for name in PICTURES):
            saved.unlink(missing_ok=True)
        return cached_arrays(saved, lambda: self._age_and_save(entry, key, shot, age))

    def _saved_faces(self, key: str, landmarks: np.ndarray) -> Iterator[Face]:
        images = (decoded(self._folder.picture(key, name).read_bytes(), name) for name in PICTURES)
        return zip(images, landmarks, strict=True)

    def _studied(self, entry: Entry) -> Outcome:
        person, labelled, gender = entry.label[:3]
        if labelled is not None and labelled < ADULT_AGE:
            raise ExplorerError(f"{entry.name} is labelled as {labelled:g}. Nobody under {ADULT_AGE} is studied.")
        shot, content = self._shot(entry)
        read = {name: values[0] for name, values in demographics_of(shot.attributes[None]).items()}
        if self._detector and read["age"] < CHILD:
            raise ExplorerError(
                f"{entry.name} looks like a child of about {int(read['age'])}. Children are not studied."
            )
        age = float(min(round(read["age"]), AGES[-1]) if labelled is None else labelled)
        row: dict[str, Any] = {"person": person, "age": age, "age_from": "estimate" if labelled is None else "label"}
        row |= {"gender": gender or read["gender"], "race": entry.race or read["race"]}
        digest = hashlib.sha256(shot.image.tobytes()).digest()
        if not self._selected[0] <= age < self._selected[1] + 1:
            # Its only use is in a real pair, years apart.
            faces = None if labelled is None else lambda: [(shot.image, shot.landmarks)]
            return Outcome(row | {"status": NOT_SELECTED}, None, digest, faces)
        key = hashlib.sha256(f"{age} ".encode() + content).hexdigest()[:16]
        row |= {"status": AGED, "pictures": key}
        aged = self._aged(entry, key, shot, min(age, AGES[-1]))
        return Outcome(row, aged["ages"], digest, partial(self._saved_faces, key, aged["landmarks"]))

    def _outcome(self, entry: Entry) -> Outcome:
        try:
            outcome = self._studied(entry)
        except ExplorerError as error:
            outcome = Outcome({"status": SKIPPED, "problem": str(error)})
        return outcome._replace(row={"file": entry.name} | outcome.row)

    def _embedded(self, recognizer: AnyRecognizer, outcome: Outcome) -> Outcome:
        if outcome.faces is None:
            return outcome
        key = outcome.row.get("pictures")
        cache = self._folder.work / recognizer.fingerprint[:16] / f"{key}.npz" if key else None
        embeddings = embed_faces(recognizer, outcome.faces(), cache, unit=True)
        return outcome._replace(embeddings=(*outcome.embeddings, embeddings))

    def study(self, entries: Iterable[Entry], recognizers: Sequence[AnyRecognizer]) -> Iterator[Outcome]:
        """A photograph is let go once the last recogniser has seen it."""
        outcomes = _without_copies(parallel_map(self._outcome, entries))
        for recognizer in recognizers:
            outcomes = recognizer.map(partial(self._embedded, recognizer), outcomes)
        return (outcome._replace(faces=None) for outcome in outcomes)


def _without_copies(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """A photograph would match its own copy perfectly, and flatter every rate."""
    firsts: dict[bytes, str] = {}
    for outcome in outcomes:
        name = outcome.row["file"]
        first = firsts.setdefault(outcome.digest, name) if outcome.digest else name
        copy = Outcome({"file": name, "status": SKIPPED, "problem": f"{name} is a copy of {first}."})
        yield outcome if first == name else copy
