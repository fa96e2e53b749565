import subprocess
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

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


@pytest.fixture(scope="session")
def postgres() -> Iterator[str]:
    """The URL of a real PostgreSQL, which lasts as long as the tests."""
    script = Path(__file__).parents[2] / "scripts/postgres"
    with subprocess.Popen(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        url = process.stdout.readline().strip()
        assert url, "these tests need Debian's package postgresql"
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def store(request: pytest.FixtureRequest, tmp_path: Path) -> str:
    """The URL of an empty store, of each kind in turn."""
    if request.param == "sqlite":
        return f"sqlite:{tmp_path / 'metrics.db'}"
    url, name = request.getfixturevalue("postgres"), f"test_{uuid.uuid4().hex}"
    subprocess.run(["psql", "-Xq", url, "-c", f"CREATE DATABASE {name}"], check=True)
    return f"{url.rpartition('/')[0]}/{name}"


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"
