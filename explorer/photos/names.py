"""Who is in each photograph, from its file's name or its folder."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from explorer.core.errors import ExplorerError
from explorer.core.groups import ADULT, ADULT_AGE, age_span
from explorer.core.identifiers import check_distinct

GENDERS = {"f": "female", "female": "female", "woman": "female", "m": "male", "male": "male", "man": "male"}
SCHEMES = (
    r"\d+_(?P<person>[^\W\d_].*)_(?P<age>\d{1,3})_(?P<gender>[mf])",  # AgeDB
    r"(?P<person>\d+)_\d+(?P<gender>[mf])(?P<age>\d{1,3})",  # MORPH-II
    r"(?P<person>\d{3})a(?P<age>\d\d)[a-z]?",  # FG-NET
    r"(?P<age>\d{1,3})_(?P<gender>[01])_(?P<race>[0-4]?)_\d{15,}.*",  # UTKFace
)
UTKFACE_GENDERS = {"0": "male", "1": "female"}
UTKFACE_RACES = {"0": "white", "1": "black", "2": "asian", "3": "indian", "4": "other"}
# Each age group of photographs runs from one of these up to the next.
AGE_STEPS = (0, 1, 4, 7, 10, 13, 16, ADULT_AGE)
OLDEST_IN_A_GROUP = age_span(ADULT)[1]
LFW = r"(\D+)_0\d{3}"
DATE = r"(19|20)\d\d([-_. ]?\d\d){0,2}"
ADVICE = "Keep one folder for each person, or add a CSV of file and person."


class Label(NamedTuple):
    person: str
    age: float | None = None
    gender: str | None = None
    race: str | None = None
    age_group: str | None = None
    """Where a table gives a band in place of an age."""


def age_group_between(youngest: int, oldest: int) -> str:
    return ADULT if youngest >= ADULT_AGE else f"age_{youngest:02}_{min(oldest, OLDEST_IN_A_GROUP):02}"


def age_group_of(label: Label) -> str | None:
    if label.age is None:
        return label.age_group
    step = bisect_right(AGE_STEPS, label.age)
    return age_group_between(*[*AGE_STEPS, OLDEST_IN_A_GROUP][step - 1 : step + 1])


def label_by_scheme(path: PurePosixPath) -> Label | None:
    for scheme in SCHEMES:
        if match := re.fullmatch(scheme, path.stem, re.IGNORECASE):
            said = match.groupdict()
            gender, race = (GENDERS | UTKFACE_GENDERS).get(said.get("gender", "").lower()), said.get("race", "")
            return Label(said.get("person", str(path)), float(said["age"]), gender, UTKFACE_RACES.get(race))
    return None


def _lfw_name(path: PurePosixPath) -> str:
    """Cameras number their pictures as LFW does, but write in one letter case."""
    match = re.fullmatch(LFW, path.stem)
    return match[1] if match and match[1][0].isupper() and not match[1].isupper() else ""


def _lfw_people(paths: list[PurePosixPath]) -> dict[PurePosixPath, str]:
    """One word, which may be Madonna or Scan, is a person only where most others are full names."""
    named = {path: name for path in paths if (name := _lfw_name(path))}
    counts = Counter(named.values())
    words = [name for name in counts if "_" not in name]
    if 2 * len(words) < len(counts):
        return named
    if len(counts) > 1 and (repeated := [word for word in words if counts[word] > 1]):
        raise ExplorerError(f"It is unclear whether the files named {repeated[0]}_… show one person. {ADVICE}")
    return {path: name for path, name in named.items() if name not in words}


def _folder_people(paths: list[PurePosixPath], shared: int) -> dict[PurePosixPath, str]:
    """Of those that do not lie loose. The first `shared` folders hold every photograph, and so name nobody."""
    places = {path: path.parts[shared:-1] for path in paths}
    if not any(places.values()):
        return {}
    undated = {path: tuple(each for each in place if not re.fullmatch(DATE, each)) for path, place in places.items()}
    deepest = max(paths, key=lambda path: len(places[path]))
    unclear = ExplorerError(f"It is unclear which folder names the person in {deepest}. {ADVICE}")
    # A year is a person's number only where other folders at its depth are not dates.
    if all(undated[path] != place for path, place in places.items() if len(place) == len(places[deepest])):
        if any(place and not undated[path] for path, place in places.items()):
            raise unclear
        places = undated
    top = max(places.values(), key=len)[:-1]
    people = {path: place[-1] for path, place in places.items() if place and place[:-1] == top}
    others = [place for path, place in places.items() if path not in people and place != top]
    # A few pictures may lie above the people's folders. More suggest that the outer folder is itself a person's.
    if len(others) >= len(set(people.values())) or any(place != top[: len(place)] for place in others):
        raise unclear
    return people


def _shared_depth(paths: list[PurePosixPath]) -> int:
    levels = zip(*(path.parts[:-1] for path in paths), strict=False)
    return len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))


def loose_among(names: list[str]) -> list[str]:
    """The few that lie beside the people's folders, with no name that says who they show."""
    paths = list(map(PurePosixPath, names))
    depth = _shared_depth(paths) + 1
    top = {name: path for name, path in zip(names, paths, strict=True) if len(path.parts) == depth}
    loose = [name for name, path in top.items() if not (label_by_scheme(path) or _lfw_name(path))]
    return loose if 2 * len(top) < len(names) else []


def labels_from_names(names: list[str]) -> list[Label]:
    """A photograph that nothing ties to another is of a person of its own."""
    paths = [PurePosixPath(unicodedata.normalize("NFC", name)) for name in names]
    labels = {path: label for path in paths if (label := label_by_scheme(path))}
    labels |= {path: Label(path.parent.name) for path in paths if _lfw_name(path) == path.parent.name != ""}
    rest = [path for path in paths if path not in labels]
    people = _folder_people(rest, _shared_depth(paths))
    # LFW's pictures may share one folder, with other pictures beside it.
    is_one_folder = len(set(people.values())) == 1
    people |= _lfw_people([path for path in rest if is_one_folder or path not in people])
    labels |= {path: Label(person) for path, person in people.items()}
    check_distinct((label.person for path, label in labels.items() if label.person != str(path)), "The people's names")
    return [labels.get(path, Label(name)) for path, name in zip(paths, names, strict=True)]
