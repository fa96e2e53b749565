"""`fuelbox eval` beside HumanEval's own harness: whether they agree on each sample, and how fast they are.

usage: humaneval.py HumanEval.jsonl.gz    Needs PyPI's human-eval. Exits with 1 on a difference or a missed target.
"""

import gzip
import json
import os
import sys
from pathlib import Path

from measure import FUELBOX, by_turns, conduct, report, seconds

HARNESS = "import sys; from human_eval.evaluation import evaluate_functional_correctness as run; "
HARNESS += "print(run(sys.argv[1], [1], int(sys.argv[2]), 3.0, sys.argv[3], True))"
CORES = str(os.cpu_count())

# Each is a completion, with RIGHT for the canonical one. The harness runs these natively, so all are harmless.
KINDS = {
    "right": "RIGHT",
    "right, with prints and a main guard": "    print('x')\nRIGHT\nif __name__ == '__main__':\n    input()\n",
    "empty": "    pass\n",
    "constant": "    return 1\n",
    "a syntax error": "    return (\n",
    "endless recursion": "    return (lambda f: f(f))(lambda f: f(f))\n",
    "exit(0)": "    exit(0)\n",
    "sys.exit(0)": "    import sys; sys.exit(0)\n",
    "os._exit(0)": "    import os; os._exit(0)\n",
    "right, after 100 MB": "RIGHT\nheld = bytearray(100 << 20)\n",
}
# These take seconds each, so only a few problems get them.
SLOW_KINDS = {
    "an endless loop": "    while True: pass\n",
    "an endless sleep": "    import time\n    while True: time.sleep(1)\n",
    "right, after a second's work": "RIGHT\nfor _ in range(10**7): pass\n",
    "more memory than any machine has": "    return [0] * 10**14\n",
    "right, after 400 MB": "RIGHT\nheld = bytearray(400 << 20)\n",
    "right, after sleeping 5 s": "RIGHT\nimport time; time.sleep(5)\n",
}
EXPLAINED = {
    "right, after 400 MB": "the harness has no memory limit",
    "right, after sleeping 5 s": "a sleep costs no fuel",
}


def write_samples(path: Path, problems: list[dict[str, str]], kinds: dict[str, str]) -> int:
    with path.open("a") as file:
        for problem in problems:
            for kind, text in kinds.items():
                completion = text.replace("RIGHT", problem["canonical_solution"])
                print(json.dumps({"task_id": problem["task_id"], "completion": completion, "kind": kind}), file=file)
    return len(problems) * len(kinds)


def commands(samples: Path, problems: str) -> list[list[str]]:
    ours = [FUELBOX, "eval", str(samples), "--problems", problems, "--k", "1", "--n_workers", CORES]
    return [ours, [sys.executable, "-c", HARNESS, str(samples), CORES, problems]]


def agree(samples: Path, problems: str) -> bool:
    results = []
    for command in commands(samples, problems):
        seconds(command, expected=b"pass@1", quiet=True)
        results.append([json.loads(line) for line in Path(f"{samples}_results.jsonl").read_text().splitlines()])
    differing = [pair for pair in zip(*results, strict=True) if pair[0]["passed"] != pair[1]["passed"]]
    print(f"pass or fail agrees on {len(results[0]) - len(differing)} of {len(results[0])} samples")
    for ours, theirs in differing:
        why = EXPLAINED.get(ours["kind"], "UNEXPLAINED")
        print(f"  {ours['task_id']}, {ours['kind']}: {ours['result']!r} against {theirs['result']!r}: {why}")
    return all(ours["kind"] in EXPLAINED for ours, _ in differing)


def main(path: str, scratch: Path) -> bool:
    problems = [json.loads(line) for line in gzip.decompress(Path(path).read_bytes()).splitlines()]
    count = write_samples(scratch / "right.jsonl", problems, {"right": "RIGHT"})
    ours, theirs = commands(scratch / "right.jsonl", path)
    mine, native = by_turns(
        lambda: seconds(ours, expected=b"pass@1: 1.0", quiet=True), lambda: seconds(theirs, expected=b"1.0", quiet=True)
    )
    fast = report(
        f"eval of {count} right samples against the harness", f"{mine:.0f} ms, {native:.0f} ms", native / mine, "x", 4
    )

    write_samples(scratch / "mixed.jsonl", problems[::4], KINDS)
    write_samples(scratch / "mixed.jsonl", problems[:1], SLOW_KINDS)
    return agree(scratch / "mixed.jsonl", path) and fast


if __name__ == "__main__":
    conduct(lambda scratch: main(sys.argv[1], scratch))
