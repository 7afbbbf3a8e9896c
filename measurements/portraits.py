"""Are the children's labels true and their pictures clean, and are `realistic` probes like photographs of other days?

It grades the subjects that `validity` chose, as they are exported.
"""

from functools import lru_cache
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import typer

from explorer import api
from explorer.core import pictures
from explorer.core.files import cached_arrays, write_file
from explorer.core.groups import ADULT, age_span, middle_age
from explorer.core.parallel import parallel_map
from explorer.core.progress import TerminalProgress
from explorer.dataset.candidates import asked_settings
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.subjects import KEPT
from explorer.dataset.variations import Variation
from explorer.editing.editor import Face
from explorer.editing.targets import misses
from explorer.evaluation.metrics import EER, Scores, summarise
from explorer.models.analysis.attributes import age_of
from explorer.models.generators.generator import INT8
from measurements.age_grader import AgeGrader
from measurements.validity import all_pairs, show
from measurements.validity_faces import GRADERS, Embedder, lfw, synthetic_pictures
from training.photographs import utkface_rows

REAL_A_YEAR, NEAR_YEARS, COMPRESSED = 25, 2, 50
PROBES_AN_ADULT, STRIP, TURNED_GROUP = 4, 32, "age_07_10"


def print_ages(grader: AgeGrader, references: pd.DataFrame, utkface: Path, work: Path, saved: Path) -> None:
    real = pd.DataFrame(utkface_rows(utkface, set())).dropna().sample(frac=1, random_state=0)
    real = real[real["youngest"].between(2, 16)].groupby(["race", "youngest"]).head(REAL_A_YEAR)
    real["graded"] = grader.ages((Path(path).read_bytes() for path in real["path"]), work / "real-ages.npz")
    children = references[references["age_group"] != ADULT]
    children = children.assign(graded=grader.ages(children["file"], saved / "ages.npz"))
    rows = []
    for (group, race), ours in children.dropna(subset="graded").groupby(["age_group", "race"]):
        youngest, oldest = age_span(str(group))
        theirs = real[(real["race"] == race) & real["youngest"].between(youngest, oldest)].dropna()
        near = [each["graded"].between(youngest - NEAR_YEARS, oldest + NEAR_YEARS).mean() for each in (ours, theirs)]
        bias = ours["graded"].mean() - middle_age(str(group)) - (theirs["graded"] - theirs["youngest"]).mean()
        rows.append((group, race, *near, bias))
    table = pd.DataFrame(rows, columns=["age_group", "race", "near", "real_near", "bias"]).set_index(
        ["age_group", "race"]
    )
    show("Graded within two years of the group", table["near"].unstack())
    show("Real children who are", table["real_near"].unstack())
    show("Graded age, less that of real children of the race and age", table["bias"].unstack())
    print(f"The grader's mean error on real children: {(real['graded'] - real['youngest']).abs().mean():.1f} years")
    some = children[::6]
    compressed = (pictures.encode(pictures.decode(file), COMPRESSED) for file in some["file"])
    moved = grader.ages(compressed, saved / "compressed-ages.npz") - some["graded"]
    print(f"JPEG quality {COMPRESSED} moves its ages by {moved.mean():+.2f} years on average")


def measured(editor: api.Editor, folder: DataSetFolder, faces: pd.DataFrame) -> pd.DataFrame:
    """What `metadata.csv` would say of each picture."""

    def row(face: dict) -> tuple[float, float, bool]:
        shot = editor.analyzer.measure(pictures.decode(face["file"]))
        asked = list(asked_settings(folder.recipe, face["age_group"], face["race"], {}).values())[face["picture"]]
        return float(age_of(shot.attributes)), editor.quality.assess(shot.crop)[0], bool(misses(shot.attributes, asked))

    saved = folder.work / "measured.npz"
    rows = cached_arrays(saved, lambda: {"rows": list(parallel_map(row, faces.to_dict("records")))})["rows"]
    return faces.assign(age=rows[:, 0], quality=rows[:, 1], missed=rows[:, 2])


def print_misses_and_quality(faces: pd.DataFrame, names: list[str]) -> None:
    references, probes = faces[faces["picture"] == 0], faces[faces["picture"] > 0]
    shares = references["missed"].mean(), probes["missed"].mean()
    print(f"\nMiss a target: {shares[0]:.1%} of references and {shares[1]:.1%} of probes")
    pairs = probes.merge(references, on=["subject", "age_group"], suffixes=("", "_reference"))
    pairs["variation"] = np.array(names)[pairs["picture"]]
    compressed = pairs[pairs["variation"].str.startswith("jpeg") & (pairs["age_group"] != ADULT)]
    moved = (compressed["age"] - compressed["age_reference"]).abs().groupby(compressed["variation"]).mean()
    show("Years by which compression moves the attribute estimator's age of a child", moved)
    show("Median quality of the references", references.groupby("race")["quality"].median())
    lowest = pairs[["quality", "quality_reference"]].min(axis=1)
    for name in GRADERS:
        scores = np.vecdot(np.stack(list(pairs[name])), np.stack(list(pairs[f"{name}_reference"])))
        is_refused = scores < np.quantile(scores, 0.05)
        left = is_refused[lowest > lowest.quantile(0.1)].mean()
        print(f"{name}: discarding the tenth of lowest quality takes an FNMR of 5.0% to {left:.1%}")


def probe_files(
    editor: api.Editor, folder: DataSetFolder, group: str, probes: list[tuple[str, Variation]]
) -> list[bytes]:
    """As a build with these variations would export them, for these subjects."""

    @lru_cache(8)
    def reference(subject: str) -> Face:
        return editor.face_at(folder.candidate_array(subject, "latents")[folder.recipe.age_groups.index(group), 0])

    def file(probe: tuple[str, Variation]) -> bytes:
        subject, variation = probe
        image = editor.generator.render(editor.sketch(reference(subject), variation.settings())[-1])
        return pictures.encode(variation.degrade(image), variation.jpeg)

    return list(parallel_map(file, probes))


def scores_of(references: pd.DataFrame, probes: pd.DataFrame, name: str) -> tuple[np.ndarray, np.ndarray]:
    scores = np.stack(list(references[name])) @ np.stack(list(probes[name])).T
    is_mated = references["subject"].to_numpy()[:, None] == probes["subject"].to_numpy()
    return scores[is_mated], scores[~is_mated]


def with_strips(faces: pd.DataFrame) -> pd.DataFrame:
    """Two unit vectors of the picture's sides alone: their coarse layout, and their colour histogram."""
    sides = [pictures.decode(file)[:, np.r_[:STRIP, -STRIP:0]] for file in faces["file"]]
    layouts = [cv2.resize(each, (4, 16), interpolation=cv2.INTER_AREA).ravel().astype(float) for each in sides]
    colours = [np.sqrt(cv2.calcHist([each], [0, 1, 2], None, [8] * 3, [0, 256] * 3).ravel()) for each in sides]
    vectors = {"layout": [each - each.mean() for each in layouts], "colours": colours}
    return faces.assign(**{name: [each / np.linalg.norm(each) for each in rows] for name, rows in vectors.items()})


def print_occasions(adults: pd.DataFrame, probes: pd.DataFrame, on_lfw: pd.DataFrame) -> None:
    rows = {}
    for name in GRADERS:
        real, ours = (
            summarise(all_pairs(on_lfw, name, "person")),
            summarise(Scores.of(*scores_of(adults, probes, name))),
        )
        for kind, figures in (("LFW", real), ("realistic", ours)):
            rows[name, kind] = {each: figures[each] for each in ("mated_mean", "mated_std", EER)}
    show("Adults on other days", pd.DataFrame(rows).T)
    for name in ("layout", "colours"):
        eer = summarise(Scores.of(*scores_of(with_strips(adults), with_strips(probes), name)))[EER]
        print(f"EER of the strips beside the face, by their {name}: {eer:.1%}")


def main(
    work: Path, models: Path, grading: Path, utkface: Path, all_age_faces: Path, subjects: int = 240, seed: int = 1910
) -> None:
    embedder, folder = Embedder(models), DataSetFolder(work / f"plan-{subjects}-{seed}")
    candidates = api.plan(folder.path, api.Recipe(subjects=subjects, seed=seed), TerminalProgress())
    kept, editor = candidates.loc[candidates["status"] == KEPT, ["subject", "race", "gender"]], api.Editor(True, INT8)
    faces = synthetic_pictures(embedder, folder, kept)
    references = faces[faces["picture"] == 0]

    def embedded(group: str, probes: list[tuple[str, Variation]], name: str) -> pd.DataFrame:
        files = probe_files(editor, folder, group, probes)
        table = pd.DataFrame({"subject": [subject for subject, _ in probes], "file": files})
        return embedder.embedded(table, bytes, files, folder.work / f"{name}.npz")

    days = list(api.load_recipe("realistic").variations.values())
    chosen = zip(np.repeat(kept["subject"], PROBES_AN_ADULT), cycle(days), strict=False)
    probes = embedded(ADULT, list(chosen), "occasions")
    print_occasions(references[references["age_group"] == ADULT], probes, lfw(embedder, grading, work))
    rows = np.split(np.array(list(map(pictures.decode, probes["file"][:40]))), 5)
    write_file(work / "occasions.png", pictures.encode(pictures.contact_sheet(list(map(list, rows)))))

    yaws = np.linspace(12, 22, len(kept)) * np.resize([1, -1], len(kept))
    turns = [(subject, Variation(yaw=float(yaw))) for subject, yaw in zip(kept["subject"], yaws, strict=True)]
    frontal, turned = references[references["age_group"] == TURNED_GROUP], embedded(TURNED_GROUP, turns, "turned")
    print(f"\nA child of 7–10 turned by 12° to 22°: {scores_of(frontal, turned, 'CASIA MobileFaceNet')[0].mean():.2f}")
    print_misses_and_quality(measured(editor, folder, faces), list(folder.recipe.pictures))
    print_ages(AgeGrader(all_age_faces, embedder.detector, work), references, utkface, work, folder.work)


if __name__ == "__main__":
    typer.run(main)
