"""Times a process from its start to its exit."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

POLL_SECONDS = 0.2


def time_command(*arguments: object) -> tuple[float, float]:
    """The seconds that `face-explorer` takes, and the most GB that it and its children were seen to hold."""
    with tempfile.TemporaryFile("w+") as output:
        started, peak = time.perf_counter(), 0
        command = [sys.executable, "-m", "explorer", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=output, stderr=output)
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired, psutil.NoSuchProcess):
                parent = psutil.Process(process.pid)
                peak = max(peak, sum(each.memory_info().rss for each in [parent, *parent.children(recursive=True)]))
                process.wait(POLL_SECONDS)
        seconds = time.perf_counter() - started
        if process.returncode:
            output.seek(0)
            raise RuntimeError(output.read()[-2000:])
    return seconds, peak / 1e9
