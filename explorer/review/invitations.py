"""Adds a face that someone picked to a data set, where it takes a place in its cell."""

from explorer.dataset.balancing import Cell, quotas
from explorer.dataset.candidates import filtered_as, subject_name
from explorer.dataset.folder import STATUS_NAMES, DataSetFolder
from explorer.editor import Editor
from explorer.errors import ExplorerError
from explorer.groups import display_name
from explorer.readings import describe


def invite(folder: DataSetFolder, editor: Editor, seed: int, race: str | None) -> Cell:
    """With no race, the one that the seed reads as. The next plan checks it like any other candidate."""
    original = editor.original(seed, folder.recipe.truncation)
    reading = describe(original.shot.reading).iloc[0]
    cell, name = Cell(race or str(reading.race), str(reading.gender)), folder.path.name
    if not quotas(folder.recipe).get(cell):
        raise ExplorerError(f"{name} has no place for {display_name(cell.race)} {cell.gender} subjects.")
    if folder.candidate_file(subject_name(seed)).exists() or seed in [
        each[0] for each in folder.reviews.current().invited
    ]:
        raise ExplorerError(f"Seed {seed} is already a candidate in {name}.")
    if reason := filtered_as(original, cell):
        raise ExplorerError(
            f"Seed {seed} cannot be a subject. {STATUS_NAMES[reason]}: subjects begin as clear, bare adults."
        )
    folder.reviews.record_invitation(seed, *cell)
    return cell
