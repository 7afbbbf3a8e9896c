"""Keeps the tests' downloads on loopback, so that every machine takes the same fallbacks."""

from urllib.parse import urlsplit

import pytest


@pytest.fixture(autouse=True, scope="session")
def _only_loopback():
    from explorer.models import downloading

    def from_address(address, partial, allowed=downloading.from_address):
        if urlsplit(address).hostname != "127.0.0.1":
            raise OSError("the tests download nothing")
        allowed(address, partial)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(downloading, "from_address", from_address)
        yield
