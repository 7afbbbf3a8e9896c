"""Fills a template, named by its path in the package. HTML ones escape every value."""

from typing import Any

import jinja2

from explorer.core.groups import COLOURS, display_name

_environment = jinja2.Environment(
    loader=jinja2.PackageLoader("explorer", ""),
    autoescape=jinja2.select_autoescape(),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_environment.globals.update(colours=COLOURS, display_name=display_name)


def render(template: str, **values: Any) -> str:
    return _environment.get_template(template).render(**values)
