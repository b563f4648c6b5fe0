"""A Dask cluster as an executor. Nothing is assumed to be shared with it but installed packages."""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, InvalidStateError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.metadata import packages_distributions
from typing import Any

from evoyard.contracts.component import Component
from evoyard.errors import EvoyardError, InputError
from evoyard.local_code import IN_MEMORY, is_local, references_of
from evoyard.versions import LIBRARIES
from evoyard.workers import wire

CONNECT_SECONDS, WORKER_SECONDS = 4, 20


class Cluster(Executor):
    """Sends calls as opaque bytes, since Dask would search the arguments for tasks of its own."""

    def __init__(self, client: Any) -> None:
        self._client, self._pending = client, set[Any]()

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        """Run a function on some worker. If that worker dies, Dask runs it on another."""
        result: Future[Any] = Future()
        remote = self._client.submit(_call, wire.encode((function, arguments)), pure=False)
        self._pending.add(remote)
        remote.add_done_callback(partial(self._relay, result))
        return result

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Cancel what has not ended."""
        if self._pending and self._client.status == "running":
            self._client.cancel(list(self._pending))

    def _relay(self, result: Future[Any], remote: Any) -> None:
        with suppress(InvalidStateError):
            try:
                result.set_result(remote.result())
            except BaseException as error:
                result.set_exception(
                    error
                    if isinstance(error, EvoyardError)
                    else EvoyardError(f"On the cluster: {error!r}")
                )
        self._pending.discard(remote)


def _call(payload: bytes) -> Any:
    function, arguments = wire.decode(payload)
    return function(*arguments)


@contextmanager
def connect(client: Any, components: Iterable[Component]) -> Iterator[tuple[Executor, int]]:
    """Give an executor and its number of threads, for a `Client` or a scheduler's address."""
    with ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(_open(client))
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise EvoyardError(
                f"The scheduler had no workers for {WORKER_SECONDS} s. Start some first."
            ) from None
        _check_workers(client, components)
        yield stack.enter_context(Cluster(client)), sum(client.nthreads().values())


def _open(address: str) -> Any:
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError(
            "A scheduler needs Dask. Install Evoyard with its extra 'cluster'."
        ) from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(
            f"'{address}' is not a scheduler's address, such as tcp://127.0.0.1:8786."
        ) from error
    except OSError as error:
        raise EvoyardError(
            f"No Dask scheduler answered at {address} within {CONNECT_SECONDS} s."
        ) from error


def _check_workers(client: Any, components: Iterable[Component]) -> None:
    """Refuse workers that lack a package, or have another version of it."""
    modules = set()
    for part in components:
        homes = [reference.home for reference in references_of(part) if reference.home != IN_MEMORY]
        names = [
            type(part).__module__,
            *(home for home in homes if isinstance(home, str)),
            *part.requires,
        ]
        modules |= {
            name.partition(".")[0] for name in names if name in sys.modules and not is_local(name)
        } - {"__main__"}
    owners = packages_distributions()
    packages = sorted(
        {*LIBRARIES, *(package for module in modules for package in owners.get(module, ()))}
    )

    def survey() -> dict[str, str]:  # It travels by value, as the worker may not have Evoyard.
        import importlib.metadata
        import importlib.util
        import platform

        found = {"Python": platform.python_version().rpartition(".")[0]}
        for package in packages:
            installed = next(iter(importlib.metadata.distributions(name=package)), None)
            found[package] = installed.version if installed else "missing"
        return found | {
            f"module {m}": "present" if importlib.util.find_spec(m) else "missing"
            for m in sorted(modules)
        }

    here = survey()
    problems = [
        f"  {address}: {name} is {there[name]} there and {version} here"
        for address, there in client.run(survey).items()
        for name, version in here.items()
        if there[name] != version
    ]
    if problems:
        raise EvoyardError(
            "\n".join(["The cluster's workers differ from this machine:", *problems[:20]])
        )
