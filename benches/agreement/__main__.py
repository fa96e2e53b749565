import argparse
import multiprocessing
import os
from collections import Counter
from pathlib import Path

from measure import conduct

import agreement

from . import contests, functions, kattis
from .samples import Pair

# Each format, with the clone that it needs.
FORMATS = {
    "humaneval": ("human-eval", functions.humaneval),
    "mbpp": ("DeepSeek-Coder", functions.mbpp),
    "humaneval+": ("humanevalplus_release", functions.humaneval_plus),
    "mbpp+": ("mbppplus_release", functions.mbpp_plus),
    "humaneval+hf": ("humanevalplus_release", functions.humaneval_plus_as_scripts),
    "mbpp+hf": ("mbppplus_release", functions.mbpp_plus_as_scripts),
    "livecodebench": ("LiveCodeBench", contests.livecodebench),
    "apps": ("apps", contests.apps),
    "codecontests": ("code_contests", contests.codecontests),
    "kattis": ("problemtools", kattis.default_validator),
}
MAX_SHOWN = 20
# The differences that the manual explains, by a format and a sample's kind or its problem.
EXPLAINED = {
    ("humaneval", "right, after 400 MB"): "the harness has no memory limit",
    ("mbpp", "123"): "it takes about as long as the limit natively",
    ("mbpp+hf", "590"): "it expects the last digit of glibc's atan2",
    ("mbpp+hf", "596"): "it expects the sizes of 64-bit objects",
    ("mbpp+hf", "599"): "it takes about as long as the limit natively",
    ("livecodebench", "global"): "the harness wraps the program in a function",
    ("livecodebench", "open(0)"): "the harness's own imports undo its mock of `open`",
    ("apps", "global"): "the harness wraps the program in a function",
    ("apps", "main guard"): "the harness does not run the program as __main__",
    ("apps", "binary stdin"): "the harness's stdin has no buffer",
    ("humaneval+", "HumanEval/32"): "EvalPlus 0.3.1 fails every sample of this problem, which its main branch mends",
}


def report_format(name: str, pairs: list[Pair]) -> bool:
    differing = [pair for pair in pairs if pair.ours != pair.theirs]
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(pair.ours for pair in pairs).most_common())
    print(f"{name}: {len(pairs) - len(differing)} of {len(pairs)} verdicts agree; ours are {verdicts}", flush=True)
    reasons = [EXPLAINED.get((name, pair.kind)) or EXPLAINED.get((name, pair.problem)) for pair in differing]
    for pair, why in list(zip(differing, reasons, strict=True))[:MAX_SHOWN]:
        print(
            f"  {pair.problem}, {pair.kind}: {pair.ours} against {pair.theirs}: {why or f'UNEXPLAINED {pair.detail}'}"
        )
    return bool(pairs) and all(reasons)


def main(scratch: Path) -> bool:
    parser = argparse.ArgumentParser(prog="scripts/bench agreement", description=agreement.__doc__)
    parser.add_argument("--only", nargs="+", choices=FORMATS, default=list(FORMATS), help="only these formats")
    multiprocessing.set_start_method("fork")
    met = []
    for name in parser.parse_args().only:
        repository, compare = FORMATS[name]
        clone = Path(os.environ["REFERENCES"], repository)
        if clone.is_dir():
            met.append(report_format(name, compare(clone, scratch)))
        else:
            print(f"{name} is skipped: {clone} is absent")
    return all(met)


if __name__ == "__main__":
    conduct(main)
