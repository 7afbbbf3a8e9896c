"""Describes an export in MLCommons' Croissant 1.0, so that its readers and data set searches can load it."""

import json
from typing import Any

from explorer import __version__
from explorer.core.files import write_file
from explorer.dataset.folder import DataSetFolder
from explorer.editing.settings import NUMERIC

VOCABULARY = "http://mlcommons.org/croissant/"
# The day from which recipes have given these faces. Today's date would make two builds of one recipe differ.
FIRST_PUBLISHED = "2027-01-04"
PLAIN_TERMS = """citeAs column equivalentProperty extract field fileObject fileProperty fileSet format includes
isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate separator
source subField transform"""
CONTEXT = (
    {"@language": "en", "@vocab": "https://schema.org/", "sc": "https://schema.org/", "cr": VOCABULARY}
    | {"rai": f"{VOCABULARY}RAI/", "dct": "http://purl.org/dc/terms/", "conformsTo": "dct:conformsTo"}
    | {term: {"@id": f"cr:{term}", "@type": "@json"} for term in ("data", "examples")}
    | {"dataType": {"@id": "cr:dataType", "@type": "@vocab"}}
    | {term: f"cr:{term}" for term in PLAIN_TERMS.split()}
)
COLUMNS = (
    dict.fromkeys(("file_name", "subject", "age_group", "variation", "race", "gender"), "sc:Text")
    | {"seed": "sc:Integer", "quality": "sc:Float", "synthetic": "sc:Boolean"}
    | {f"measured_{name}": "sc:Float" for name in NUMERIC}
)


def _name(checksum: str) -> str:
    return f"synthetic-faces-{checksum[:8]}"


def _field(name: str, kind: str, source: dict[str, Any], **more: Any) -> dict[str, Any]:
    return {"@type": "cr:Field", "@id": name, "dataType": kind, "source": source, **more}


def _description(folder: DataSetFolder, checksum: str) -> dict[str, Any]:
    table, pictures = {"fileObject": {"@id": "metadata.csv"}}, {"fileSet": {"@id": "pictures"}}
    labels = [_field(f"labels/{name}", kind, table | {"extract": {"column": name}}) for name, kind in COLUMNS.items()]
    path = pictures | {"extract": {"fileProperty": "fullpath"}}
    images = [
        _field("images/file_name", "sc:Text", path, references={"field": {"@id": "labels/file_name"}}),
        _field("images/image", "sc:ImageObject", pictures | {"extract": {"fileProperty": "content"}}),
    ]
    recipe = folder.recipe
    return {
        "@context": CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": f"{VOCABULARY}1.0",
        "name": _name(checksum),
        "description": (
            f"{recipe.image_count:,} synthetic head portraits of {recipe.subjects:,} subjects, for testing face "
            f"recognition, made by Face Explorer {__version__} with {folder.generator_name}. None is a photograph of a "
            "real person. Age, race and gender are model-labelled."
        ),
        "keywords": ["synthetic", "face recognition", "children", "fairness"],
        "license": "Non-commercial research only: see README.md",
        "version": "1.0.0",
        "url": folder.card_file.name,
        "creator": {"@type": "sc:Organization", "name": "Face Explorer"},
        "datePublished": FIRST_PUBLISHED,
        "citeAs": f"@software{{face_explorer, title = {{Face Explorer}}, version = {{{__version__}}}}}",
        "distribution": [
            {"@type": "cr:FileObject", "@id": "metadata.csv", "contentUrl": "metadata.csv"}
            | {"encodingFormat": "text/csv", "sha256": checksum},
            {"@type": "cr:FileSet", "@id": "pictures", "includes": "images/*/*/*.*g"}
            | {"encodingFormat": ["image/png", "image/jpeg"]},
        ],
        "recordSet": [
            {"@type": "cr:RecordSet", "@id": "labels", "key": {"@id": "labels/file_name"}, "field": labels},
            {"@type": "cr:RecordSet", "@id": "images", "key": {"@id": "images/file_name"}, "field": images},
        ],
    }


def write_croissant(folder: DataSetFolder) -> None:
    """A publisher fills in their own name, address and date, so only the checksum of an earlier file is renewed."""
    checksum, theirs = folder.manifest["exported"]["metadata_sha256"], {}
    if folder.croissant_file.exists():
        try:
            theirs = json.loads(folder.croissant_file.read_bytes())
            (table,) = (each for each in theirs["distribution"] if each["@id"] == "metadata.csv")
            if theirs["name"] == _name(table["sha256"]):
                del theirs["name"]
            table["sha256"] = checksum
        except (ValueError, TypeError, KeyError):
            theirs = {}
            folder.put_aside(folder.croissant_file, "no longer describes the data set")
    write_file(folder.croissant_file, json.dumps(_description(folder, checksum) | theirs, indent=1) + "\n")
