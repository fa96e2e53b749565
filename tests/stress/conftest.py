import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from machine import Disk, User


@pytest.fixture
def user(tmp_path: Path) -> User:
    return User(tmp_path)


@pytest.fixture
def disk(tmp_path: Path) -> Iterator[Callable[[int], Disk]]:
    """Mounts a tmpfs of this many MB."""
    if not os.environ.get("FUELBOX_MAY_MOUNT"):
        pytest.skip("no tmpfs can be mounted here; `ulimit -f` stands in for a full disk")
    folder = tmp_path / "disk"

    def mount(megabytes: int) -> Disk:
        folder.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=700", "tmpfs", folder], check=True)
        return Disk(folder)

    yield mount
    if folder.is_mount():
        subprocess.run(["umount", "--lazy", folder], check=True)
