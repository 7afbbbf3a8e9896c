"""Says the product's errors in the app's own terms, beside the control that they concern."""

import functools
import html
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.groups import RACES, display_name

# The errors are written for the command line too, and advise in its terms.
REWORDINGS = (
    (r"(Choose a new( or empty)?|Choose another|Use a new) folder\.", "Choose another name."),
    (r"was begun with a different .*?\. ", "was begun with other models. "),
    (
        r"To carry its subjects and review over, run.*",
        "To keep its subjects and review, upgrade it as the manual says.",
    ),
    (r"say so with --distances", "tick “Lower scores are more alike”"),
    (r", and give the --pairs of the list", ""),
    (r"Give the --pairs that the list was made with\.", "Score the pair list that you download here."),
    (r"(?<=\. )[A-Z][^.]* --[a-z][^.]*\.", ""),
    (r"^The recipe's (subjects|seed) cannot", r"The \1 cannot"),
    (r"^The recipe's size cannot", "The picture size cannot"),
)
IDENTIFIER = rf"(?:(?<=race )|(?<=reached )|(?<=for ))(?:{'|'.join(RACES)})(?=[ .,])|\blatino_hispanic(?=[ .,] )"
_folders: list[str] = []


def hide_folders(folders: Iterable[Path], depth: int = 0) -> None:
    """From now on a path is shown without these folders, and without `depth` more below them."""
    _folders.extend(re.escape(str(folder)) + r"[/\\]" + r"[^/\\]+[/\\]" * depth for folder in folders)


def in_app_terms(text: str) -> str:
    for folder in sorted(_folders, key=len, reverse=True):
        text = re.sub(folder, "", text)
    for pattern, words in REWORDINGS:
        text = re.sub(pattern, words, text)
    return re.sub(IDENTIFIER, lambda match: display_name(match[0]), text).strip()


def notice_html(text: str) -> str:
    return f'<p class="notice" role="alert">{html.escape(in_app_terms(text))}</p>'


class Notice:
    """A place for messages. The refusals of the handlers that are attached through it appear there."""

    def __init__(self, elem_id: str) -> None:
        self.html = gr.HTML(elem_id=elem_id, elem_classes="message")

    def saying(self, text: str) -> dict[Any, Any]:
        return {self.html: notice_html(text)}

    def on(
        self,
        triggers: Any,
        work: Callable[..., Any],
        inputs: Any = None,
        outputs: Sequence[Any] = (),
        clears: bool = True,
        **options: Any,
    ) -> Any:
        """`work` returns the new values of some `outputs`, by component. Its success `clears` the last message."""

        @functools.wraps(work)
        def handle(*values: Any) -> dict[Any, Any]:
            try:
                return {self.html: "" if clears else gr.skip()} | (explained_os_errors()(work)(*values) or {})
            except ExplorerError as error:
                return self.saying(str(error))

        return gr.on(triggers, handle, inputs, [self.html, *outputs], **{"show_progress": "hidden"} | options)


def confirmed(question: str) -> str:
    """A handler's `js`, which makes its first input None if the answer is no."""
    return f"(first, ...rest) => [confirm({question!r}) ? first : null, ...rest]"
