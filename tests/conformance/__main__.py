"""Checks that builds of Fuelbox agree. docs/platforms.md says what is compared, and scripts/conformance runs it all."""

import argparse
import os
import sys
from pathlib import Path

from build import Build
from compare import adopt, compare
from record import record


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/conformance", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    recording = commands.add_parser("record", help="run everything on one build, and keep what it gave in a new folder")
    recording.add_argument("folder", type=Path)
    recording.add_argument("cases", type=Path, nargs="*", help="more files or folders of cases, beside tests/cases")
    adopting = commands.add_parser("adopt", help="on one build, replay the databases and resume the sessions of others")
    adopting.add_argument("folders", type=Path, nargs="+")
    comparing = commands.add_parser("compare", help="compare what builds recorded, field by field")
    comparing.add_argument("first", type=Path)
    comparing.add_argument("others", type=Path, nargs="+")
    for command in (recording, adopting):
        command.add_argument(
            "--fuelbox", type=Path, required=True, help="the binary; outside Windows, an .exe gets Wine"
        )
        command.add_argument("--cache", type=Path, required=True, help="a cache that no other build uses")
    args = parser.parse_args()

    if args.command == "compare":
        faults = [fault for other in args.others for fault in compare(args.first, other)]
    else:
        build = Build(args.fuelbox.resolve(), args.cache.resolve())
        if args.command == "record":
            faults = record(build, args.folder, args.cases)
        else:
            faults = [fault for folder in args.folders for fault in adopt(build, folder)]
    for fault in faults:
        print(ascii(fault)[1:-1] if os.name == "nt" else fault, file=sys.stderr)
    return 1 if faults else 0


sys.exit(main())
