"""The programs that every peer runs."""

import os
from pathlib import Path
from typing import NamedTuple

from measure import TRIVIAL

ROOT = Path(__file__).resolve().parents[2]


class Workload(NamedTuple):
    name: str
    title: str
    code: str


PRINT = Workload("print", TRIVIAL, TRIVIAL)
PANDAS = Workload("pandas", "pandas mean", "import pandas as pd\nprint(pd.DataFrame({'x': range(1000)}).x.mean())")


def kernels_folder() -> Path:
    return Path(os.environ.get("KERNELS") or ROOT.parent / "shared" / "kernels")


def kernels() -> list[Workload]:
    folder = kernels_folder()
    found = [Workload(path.stem, path.stem, path.read_text()) for path in sorted(folder.glob("*.py"))]
    if os.environ.get("KERNELS") and not found:
        raise SystemExit(f"KERNELS names {folder}, which has no .py files")
    if not found:
        print(f"the kernels are skipped: {folder} is absent, and KERNELS names no other folder")
    return found
