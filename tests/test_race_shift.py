import numpy as np

from explorer.editing.settings import Settings
from explorer.editing.targets import measured
from explorer.models.analysis.attributes import race_of


def test_faces_that_are_made_black_read_so_and_keep_their_pose(editor):
    originals = [face for face in map(editor.original, range(8)) if race_of(face.shot.attributes) != "black"]
    edited = [editor.edit(face, Settings(race="black")) for face in originals]
    assert np.mean([race_of(face.shot.attributes) == "black" for face in edited]) > 0.8
    assert np.mean(list(map(bool, map(editor.warnings, originals, edited)))) < 0.4
    yaws = [[measured(face.shot.attributes)["yaw"] for face in faces] for faces in (originals, edited)]
    assert np.median(np.abs(np.subtract(*yaws))) < 3
    # A face that is of the race already, as a data set's subjects are, is not shifted again.
    assert not np.any(editor.edit(edited[0], Settings(race="black", age=10)).race_shift)
