from collections.abc import Callable, Iterator

import pytest
from harness import Server


@pytest.fixture
def serve(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., Server]]:
    """Starts a server with these flags and environment variables."""
    started: list[Server] = []

    def start(*flags: str, **env: str) -> Server:
        started.append(Server(tmp_path_factory.mktemp("server"), *flags, **env))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture(scope="session")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """One server for the tests that need no settings."""
    shared = Server(tmp_path_factory.mktemp("shared"), "--jobs", "2")
    yield shared
    shared.stop()


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"
