"""Adds a face that someone picked to a data set, where it takes a place in its cell."""

from explorer.core.errors import ExplorerError
from explorer.core.groups import display_name
from explorer.dataset.balancing import Cell, quotas
from explorer.dataset.candidates import filtered_as, seed_face, subject_name
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.subjects import STATUS_NAMES
from explorer.editing.editor import Editor
from explorer.models.analysis.attributes import describe


def add_subject(folder: DataSetFolder, editor: Editor, seed: int, race: str | None) -> Cell:
    """With no race, the one that the seed reads as. The next plan checks it like any other candidate."""
    original = seed_face(editor, folder.recipe, seed)
    attributes = describe(original.shot.attributes).iloc[0]
    cell, name = Cell(race or str(attributes.race), str(attributes.gender)), folder.path.name
    if not quotas(folder.recipe).get(cell):
        raise ExplorerError(f"{name} has no place for {display_name(cell.race)} {cell.gender} subjects.")
    added_seeds = [each for each, *_ in folder.reviews.current().added]
    if folder.candidate_file(subject_name(seed)).exists() or seed in added_seeds:
        raise ExplorerError(f"Seed {seed} is already a candidate in {name}.")
    if reason := filtered_as(original, cell):
        raise ExplorerError(
            f"Seed {seed} cannot be a subject. {STATUS_NAMES[reason]}: subjects begin as clear, bare adults."
        )
    folder.reviews.record_addition(seed, *cell)
    return cell
