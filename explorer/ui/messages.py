"""Shows the product's own errors in the page."""

import html
from collections.abc import Iterator
from contextlib import contextmanager

import gradio as gr

from explorer.core.errors import ExplorerError, explained_os_errors


@contextmanager
def shown_errors() -> Iterator[None]:
    try:
        with explained_os_errors():
            yield
    except ExplorerError as error:
        # Gradio renders the message as HTML, and it may quote what the user typed.
        raise gr.Error(html.escape(str(error)), print_exception=False) from None


def notice_html(text: str) -> str:
    return f'<p class="notice" role="alert">{html.escape(text)}</p>'
