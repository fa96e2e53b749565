"""How long Parquet and JPEG take to load, against the native libraries. Needs the fuelbox package, pyarrow and Pillow.

Each is a whole fresh run under the `agent` policy, with the file mounted. Exits with 1 if a ratio misses its target.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from measure import by_turns, conduct, report, timed
from PIL import Image

import fuelbox

ROWS = 1_000_000
PARQUET = "import pandas as pd\nlen(pd.read_parquet(path, use_threads=False))"
JPEG = "from PIL import Image\nImage.open(path).getpixel((2000, 1500))"


def compare(title: str, code: str, file: Path, most: float) -> bool:
    statements, _, expression = code.rpartition("\n")
    names = {"path": str(file)}
    exec(statements, names)
    wanted = eval(expression, names)
    mounts = [fuelbox.Mount(file.parent, "/data")]

    def ours() -> None:
        outcome = fuelbox.run(code, globals={"path": f"/data/{file.name}"}, policy="agent", mounts=mounts)
        if outcome.result != wanted:
            sys.exit(f"expected {wanted}, got {outcome}")

    mine, theirs = by_turns(lambda: timed(ours), lambda: timed(lambda: eval(expression, names)), rounds=15, warm_up=2)
    return report(title, f"{mine:.0f} ms, {theirs:.0f} ms", mine / theirs, "x", most=most)


def orders() -> pd.DataFrame:
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": np.arange(ROWS),
            "at": pd.Timestamp("2024") + pd.to_timedelta(random.integers(0, 30_000_000, ROWS), "s"),
            "price": random.random(ROWS) * 100,
            "count": random.integers(1, 50, ROWS),
            "region": random.choice(["east", "north", "south", "west"], ROWS),
            "code": [f"A{number:09}" for number in random.integers(0, 10**9, ROWS)],
        }
    )


def photograph() -> Image.Image:
    """Smooth shapes with a sensor's noise, which compresses about as much as a phone's picture does."""
    random = np.random.default_rng(0)
    shapes = Image.fromarray(random.integers(0, 256, (90, 120, 3), np.uint8)).resize((4000, 3000))
    noisy = np.asarray(shapes) + random.normal(0, 5, (3000, 4000, 1))
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def benchmark(scratch: Path) -> bool:
    pa.set_cpu_count(1)
    pa.set_io_thread_count(1)
    frame = orders()
    frame.to_parquet(scratch / "orders.parquet")
    frame.drop(columns="code").to_parquet(scratch / "numbers.parquet")
    photograph().save(scratch / "photo.jpg", quality=92)
    megabytes = (scratch / "photo.jpg").stat().st_size / 2**20
    return all(
        [
            compare("a million rows of Parquet", PARQUET, scratch / "orders.parquet", 4),
            compare("the same without its unique strings", PARQUET, scratch / "numbers.parquet", 4),
            compare(f"a JPEG of 12 megapixels and {megabytes:.1f} MB", JPEG, scratch / "photo.jpg", 6),
        ]
    )


if __name__ == "__main__":
    conduct(benchmark)
