"""usage: compare.py FUELBOX WORK [MODULE...]. Compares CPython's tests in the sandbox with the same under this Python.

WORK has the folder `suite`. Only the tests that pass natively count. Those that do not pass in the sandbox are written
to WORK/differences.txt, and it fails if they are over 3% of those that are not skipped.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GOAL = 0.97
PROGRAM = Path(__file__).with_name("run_module.py")
# A module is started again after a test that ends the process, at most this often.
MAX_RESTARTS = 12
MODULES = """
abc argparse array ast base64 binascii binop bisect bool builtin bytes bz2 calendar class cmath codecs collections
complex configparser context contextlib contextlib_async copy coroutines csv dataclasses datetime decimal decorators
defaultdict deque descr dict dictviews difflib enum enumerate errno exception_group exceptions filecmp fileinput
fileio float fnmatch format fractions fstring functools gc generators genericpath getpass glob graphlib gzip hash
hashlib heapq hmac html htmlparser index int io ipaddress iter itertools json list locale long lzma math memoryio
memoryview mimetypes minidom mmap operator ordered_dict os pathlib patma pickle platform posixpath pow pprint queue
random range re sched secrets set shelve shlex shutil slice sort statistics strftime string strptime struct tarfile
tempfile textwrap threading time timeit tuple types typing unicode unicodedata urlparse uuid warnings weakref weakset
with xml_etree zipfile zlib zoneinfo
"""


def run(command: list[str], report: Path, seconds: int) -> dict[str, list[str]]:
    """Runs a command until it has been through all of its tests, and returns the outcome of each, with its detail."""
    report.touch()
    for _ in range(MAX_RESTARTS):
        before = report.stat().st_size
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            finished = subprocess.run(["timeout", str(seconds), *command], cwd=folder, **quiet).returncode == 0
        if finished or report.stat().st_size == before:
            break
    return {test: result for test, *result in map(json.loads, report.read_text().splitlines())}


def main(fuelbox: str, work: str, *modules: str) -> int:
    suite = Path(work, "suite")

    def compare(module: str) -> dict[str, list[str]]:
        name = f"test_{module}"
        # The native outcomes are kept, since they do not change.
        kept = Path(work, f"{name}.json")
        with tempfile.TemporaryDirectory() as reports:
            if not kept.exists():
                native_report = Path(reports, "native")
                command = [sys.executable, "-B", str(PROGRAM.resolve()), str(suite), name, str(native_report)]
                kept.write_text(json.dumps(run(command, native_report, 120)))
            limits = [
                "--timeout",
                "120",
                "--memory",
                "1500M",
                "--fuel",
                "unlimited",
                "--disk",
                "500M",
                "--output",
                "50M",
            ]
            mounts = ["--mount", f"{suite}::/suite", "--mount", f"{reports}::/reports::rw"]
            command = [fuelbox, "run", "--no-record", *limits, *mounts, str(PROGRAM.resolve())]
            ours = run([*command, "--", "/suite", name, "/reports/ours"], Path(reports, "ours"), 600)
        passing = [test for test, (outcome, _) in json.loads(kept.read_text()).items() if outcome == "passed"]
        results = {test: ours.get(test, ["absent", ""]) for test in passing}
        print(f"{module}: {summary(results)}", flush=True)
        return results

    with ThreadPoolExecutor(2) as pool:
        each = pool.map(compare, modules or MODULES.split())
        results = {test: result for found in each for test, result in found.items()}
    differences = (f"{kind}: {test}\n{detail}\n" for test, (kind, detail) in results.items() if kind != "passed")
    Path(work, "differences.txt").write_text("\n".join(differences))
    print(f"Of {len(results)} tests that pass natively: {summary(results)}. See {work}/differences.txt")
    counts = Counter(outcome for outcome, _ in results.values())
    return int(counts["passed"] < GOAL * (len(results) - counts["skipped"]))


def summary(results: dict[str, list[str]]) -> str:
    counts = Counter(outcome for outcome, _ in results.values())
    return ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
