"""Keeps Gradio's temporary folder free of uploads that are no longer listed."""

from collections.abc import Iterable
from pathlib import Path

import gradio as gr


def _discard(uploads: Iterable[str] | None) -> None:
    for upload in uploads or ():
        Path(upload).unlink(missing_ok=True)


def forget_when_removed(files: gr.File) -> None:
    """A file goes when it is taken off the list, or an hour after its page is closed."""

    def forget(now: list[str] | None, before: list[str] | None) -> list[str] | None:
        _discard(set(before or ()) - set(now or ()))
        return now

    listed = gr.State(delete_callback=_discard)
    files.change(forget, [files, listed], listed, show_progress="hidden", trigger_mode="always_last")
