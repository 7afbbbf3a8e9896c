"""Lets the marks that a slider was learnt from be taken back."""

import pandas as pd

from explorer.core.files import locked, write_table
from explorer.editing.slider_training import MarkedSlider


class EditableSlider(MarkedSlider):
    def take_back(self, count: int) -> pd.Series:
        """Removes the newest marks and returns them. `mark` then learns the slider from the rest."""
        with locked(self.slider_file.parent, "slider training"):
            marks = self.marks()
            write_table(self._marks_file, marks.iloc[:-count].rename_axis("seed").reset_index(name="score"))
            self.slider_file.unlink(missing_ok=True)
        return marks.iloc[-count:]

    def delete(self) -> None:
        for path in (self.slider_file, self._marks_file):
            path.unlink(missing_ok=True)
