"""Tells when two spellings are one name, and when they are too alike to be taken for two people."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Context

from explorer.core.errors import ExplorerError
from explorer.core.text import UNDECODED

# An exponent needs its sign, or hexadecimal ids such as 10e4 would be numbers.
NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?(e[-+]\d\d)?", re.ASCII)
PADDING = re.compile(r"(?<!\d)0+(?=\d+$)")
UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\u00ad\u200b-\u200f\ufeff]")
EXACT = Context(prec=1000)


def canonical(name: str) -> str:
    """Unicode defines a composed and a decomposed accent to be the same text."""
    return unicodedata.normalize("NFC", name).strip()


def loose_form(name: str) -> str:
    """What is left of a name without its letter case, its spacing and the form of its number."""
    # Most code pages put their capitals where Latin-1 does.
    name = UNDECODED.sub(lambda byte: chr(int(byte[1], 16)), UNSEEN.sub("", name))
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
    if NUMBER.fullmatch(name):
        return str(EXACT.create_decimal(name.replace(",", ".")).normalize(EXACT))
    return PADDING.sub("", name)


def ambiguity(first: str, second: str) -> str:
    first, second = (f"'{name}'" if name.isprintable() else repr(name) for name in (first, second))
    return (
        f"{first} and {second} differ only in letter case, spacing, encoding or the form of a number. "
        "If they are one person, use one spelling. If they are two, rename one."
    )


def check_distinct(names: Iterable[str], where: str) -> None:
    earliest: dict[str, str] = {}
    for name in names:
        if (first := earliest.setdefault(loose_form(name), name)) != name:
            raise ExplorerError(f"{where}: {ambiguity(first, name)}")
