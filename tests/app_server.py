"""Starts the real app on a free port, and finds a Chromium to drive it with."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Browser, Page, Playwright

from explorer.models.recognition.recognizer import BUILT_IN
from explorer.ui.login import PASSWORD_VARIABLE

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)

# Chromium would otherwise call its maker's servers.
FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]


def launched(playwright: Playwright) -> Browser:
    return playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


def open_tab(page: Page, name: str) -> None:
    page.get_by_role("tab", name=name).click()


def click(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).click()


def choose(page: Page, dropdown: str, option: str) -> None:
    """In one of Gradio's lists."""
    page.locator(f"{dropdown} input").click()
    page.get_by_role("option", name=option).first.click()


def downloaded(page: Page, button: str) -> bytes:
    with page.expect_download() as download:
        page.get_by_text(button, exact=True).click()
    return download.value.path().read_bytes()


class Server:
    def __init__(self, workspace: Path) -> None:
        self.workspace, self.variables = workspace, dict[str, str]()
        self.command = [str(Path(__file__).parents[1] / "app.py"), "--recognizer", BUILT_IN]
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.address = f"http://127.0.0.1:{self.port}"

    def start(self, **variables: str) -> None:
        options = ["--workspace", str(self.workspace), "--port", str(self.port)]
        environment = {name: value for name, value in os.environ.items() if name != PASSWORD_VARIABLE}
        environment |= self.variables | variables
        self.process = subprocess.Popen(
            [sys.executable, *self.command, *options], stdout=subprocess.PIPE, text=True, env=environment
        )
        assert any(self.address in line for line in self.process.stdout or ())

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()
