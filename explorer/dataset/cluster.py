"""Runs a build's tasks on an existing Ray cluster. Only this machine touches the data set's folder."""

import functools
import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from explorer import __version__
from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.parallel import Result
from explorer.dataset.workers import PLANNING, Workers
from explorer.models.generators.config import GeneratorConfig

MOST_IN_FLIGHT = 256
RETRIES = 10
CONNECT_SECONDS = 5
# Ray gives a task one core, and this makes the networks keep to it.
ONE_CORE = {"LOKY_MAX_CPU_COUNT": "1"}


def _release(workers: Workers) -> dict[str, str]:
    return {"version": __version__} | workers.editor().model_hashes()


@functools.cache
def _own_workers(config: GeneratorConfig) -> tuple[Workers, dict[str, str]]:
    workers = Workers(config)
    return workers, _release(workers)


def _on_a_node(
    release: dict[str, str], config: GeneratorConfig, task: Callable[..., Result], arguments: tuple, purpose: str
) -> Result:
    with explained_os_errors():
        workers, own = _own_workers(config)
        if changed := [name for name in release if own.get(name) != release[name]]:
            raise ExplorerError(
                f"The cluster's node {socket.gethostname()} has a different {', '.join(changed)}. "
                "Install the same Face Explorer on every node."
            )
        return workers.run(task, *arguments, purpose=purpose)


class ClusterWorkers(Workers):
    """A task whose worker or node dies runs again on another."""

    def __init__(self, ray: Any, config: GeneratorConfig) -> None:
        super().__init__(config)
        self._ray, self._release = ray, _release(self)
        self._remote = ray.remote(num_cpus=1, max_retries=RETRIES)(_on_a_node)
        self.width = min(2 * int(ray.cluster_resources().get("CPU", 0)), MOST_IN_FLIGHT)
        if not self.width:
            raise ExplorerError("The Ray cluster has no processors to run on. Start a node with some.")

    def run(self, task: Callable[..., Result], *arguments: Any, purpose: str = PLANNING) -> Result:
        try:
            return self._ray.get(self._remote.remote(self._release, self.config, task, arguments, purpose))
        except self._ray.exceptions.RayError as error:
            cause = getattr(error, "cause", None) or error
            if isinstance(cause, ExplorerError):
                raise cause from None
            reason = str(cause).strip().splitlines()[-1].rstrip(".")
            raise ExplorerError(
                f"The Ray cluster failed: {reason}. Finished work is kept: run it again to resume."
            ) from error


def _check_reachable(address: str) -> None:
    """Ray itself retries for minutes."""
    try:
        place = urlsplit(f"//{address}")
        if not (place.hostname and place.port):
            raise ValueError
        socket.create_connection((place.hostname, place.port), CONNECT_SECONDS).close()
    except ValueError:
        raise ExplorerError(f"The Ray address {address!r} should be HOST:PORT, or auto.") from None
    except OSError as error:
        raise ExplorerError(f"No Ray cluster answers at {address}.") from error


@contextmanager
def workers_at(address: str | None, config: GeneratorConfig) -> Iterator[Workers]:
    """The cluster's workers, or with no `address` this machine's."""
    if address is None:
        yield Workers(config)
        return
    try:
        import ray
    except ImportError:
        raise ExplorerError('Ray is not installed. Install the ray extra: pip install ".[ray]"') from None
    if address != "auto":
        _check_reachable(address)
    if ray.is_initialized():
        raise ExplorerError("This program is already connected to a Ray cluster. Call ray.shutdown() first.")
    try:
        ray.init(address, runtime_env={"env_vars": ONE_CORE}, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError) as error:
        raise ExplorerError(f"The Ray cluster at {address} could not be joined: {error}") from error
    try:
        yield ClusterWorkers(ray, config)
    finally:
        ray.shutdown()
