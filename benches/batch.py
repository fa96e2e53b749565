"""How `fuelbox batch` scales with cores and with the length of its input. Exits with 1 if it misses a target."""

import subprocess
import tempfile

from measure import FUELBOX, TRIVIAL, by_turns, conduct, in_batch, lines, report


def peak_mb(codes: list[str]) -> float:
    """The peak resident memory of a batch."""
    with tempfile.TemporaryFile() as requests:
        requests.write(lines(codes, {"timeout_s": 60}))
        requests.seek(0)
        with subprocess.Popen([FUELBOX, "batch"], stdin=requests, stdout=subprocess.PIPE) as batch:
            assert batch.stdout
            peak = succeeded = 0
            for line in batch.stdout:
                succeeded += b"SUCCESS" in line
                # Not at the very end, when the process may be gone.
                if succeeded == len(codes) - 500:
                    with open(f"/proc/{batch.pid}/status") as status:
                        peak = next(int(row.split()[1]) for row in status if row.startswith("VmHWM"))
    if succeeded != len(codes):
        raise SystemExit(f"only {succeeded} of {len(codes)} succeeded")
    return peak / 1024


def main() -> bool:
    met = []
    for name, code, count in ("trivial", TRIVIAL, 10_000), ("of a millisecond", f"sum(range(40_000))\n{TRIVIAL}", 1000):
        one, two = by_turns(in_batch([code] * count, "4", "-j1"), in_batch([code] * count, "4", "-j2"))
        met.append(
            report(
                f"-j 2 against -j 1, programs {name}",
                f"{1000 / two:.0f} and {1000 / one:.0f} a second",
                one / two,
                "x",
                1.7,
            )
        )

    short, long = peak_mb([TRIVIAL] * 10_000), peak_mb([TRIVIAL] * 100_000)
    met.append(
        report(
            "memory of 100,000 requests against 10,000", f"{long:.0f} MB, {short:.0f} MB", long / short, "x", most=1.05
        )
    )
    behind = peak_mb(["import time; time.sleep(15)"] + [TRIVIAL] * 99_999)
    report("the same behind one job of 15 s", f"{behind:.0f} MB", behind / short, "x")
    return all(met)


if __name__ == "__main__":
    conduct(lambda _: main())
