"""The programs of the soak, each with its one right outcome. `NUMBER` stands for a number that varies."""

from base64 import b64encode
from typing import Any, NamedTuple


class Program(NamedTuple):
    weight: float
    code: str
    status: str = "SUCCESS"
    stdout: str = "NUMBER\n"
    keys: tuple[tuple[str, Any], ...] = ()

    def request(self, number: int) -> dict[str, Any]:
        keys = dict(self.keys)
        # Unless it is meant to run out, the time is more than a busy machine needs.
        limits = {"timeout_s": 100} | keys.pop("limits", {})
        fixed = {"id": number, "seed": number, "start_time": "2025-01-01T00:00:00Z", "limits": limits}
        return {"code": self.code.replace("NUMBER", str(number))} | fixed | keys

    def is_right(self, number: int, outcome: dict[str, Any]) -> bool:
        if (outcome["id"], outcome.get("status")) != (number, self.status):
            return False
        printed, expected = outcome["stdout"], self.stdout.replace("NUMBER", str(number))
        return bool(expected.startswith(printed) if self.status == "TIMEOUT" else printed == expected)


def program(weight: float, code: str, status: str = "SUCCESS", stdout: str = "NUMBER\n", **keys: Any) -> Program:
    return Program(weight, code, status, stdout, tuple(keys.items()))


def runaway(weight: float, code: str, status: str, **limits: object) -> Program:
    return program(weight, f"print(NUMBER)\n{code}", status, limits=limits)


def javascript(weight: float, code: str, status: str = "SUCCESS", **limits: object) -> Program:
    return program(weight, f"console.log(NUMBER);\n{code}", status, runtime="javascript", limits=limits)


def shell(weight: float, code: str, status: str = "SUCCESS", **limits: object) -> Program:
    return program(weight, code, status, runtime="shell", limits=limits)


def wasm(weight: float, code: bytes, status: str, **limits: object) -> Program:
    """A module with a page of memory, whose `_start` has these instructions."""
    body = b"\0" + code + b"\x0b"
    sections = {1: b"\x60\0\0", 3: b"\0", 5: b"\0\1", 7: b"\6_start\0\0", 10: bytes([len(body)]) + body}
    module = b"\0asm\1\0\0\0" + b"".join(bytes([id, len(item) + 1, 1]) + item for id, item in sections.items())
    return program(weight, b64encode(module).decode(), status, "", runtime="wasm", limits=limits)


# It fails if anything of an earlier program is left, and leaves all that it can for the next.
LITTER = """
import builtins, json, os, sys
assert not hasattr(builtins, 'left') and 'left' not in sys.modules and 'LEFT' not in os.environ
assert os.listdir('.') == os.listdir('/tmp') == [] and json.dumps(1) == '1'
builtins.left = sys.modules['left'] = open('/tmp/left', 'w')
os.environ['LEFT'], json.dumps = 'left', None
open('left', 'w').write('left'); print(NUMBER)
"""
THREADS = """
import threading
parts = []
threads = [threading.Thread(target=parts.append, args=(n,)) for n in (NUMBER - 3, 1, 2)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(sum(parts))
"""
SPINNING_THREADS = """
import threading, time
def spin():
    while True: pass
for target in lambda: time.sleep(99), lambda: time.sleep(99), spin: threading.Thread(target=target).start()
"""
DEADLOCK = "import threading\nlock = threading.Lock(); lock.acquire(); lock.acquire()"
FULL_OUTPUT = "NUMBER\n" * 256

PROGRAMS = [
    program(40, "print(NUMBER)"),
    program(8, LITTER),
    program(5, "print(sum(1 for _ in range(NUMBER)))"),
    program(5, "import json, re; print(json.loads(re.sub('x', '', '[xNUMBERx]'))[0])"),
    program(
        4, "print(NUMBER + int(input()) + int(open('in').read()) + g)", stdin="1", files={"in": "2"}, globals={"g": -3}
    ),
    program(3, "print(NUMBER); {'n': list(range(NUMBER)), 'b': bytes(NUMBER)}", result="_"),
    program(3, "import random; print(len({random.random() for _ in range(NUMBER)}))"),
    program(1, "print(len(b'x' * (NUMBER << 14)) >> 14)"),
    program(2, "import numpy as np; print(int(np.ones(NUMBER) @ np.ones(NUMBER)))"),
    program(1, "import pandas as pd; print(pd.DataFrame({'x': range(NUMBER)}).x.count())"),
    program(1, THREADS),
    program(0.3, "import asyncio\nprint(await asyncio.sleep(0, NUMBER))"),
    program(1, "print(NUMBER)", policy="agent"),
    program(1, "import time; time.sleep(1000); print(NUMBER)", policy="judge"),
    program(1, "print(NUMBER", "FAILURE", ""),
    runaway(2, "1 / 0", "FAILURE"),
    runaway(1, "import os; os._exit(3)", "FAILURE"),
    runaway(0.3, "def down(): down()\ndown()", "FAILURE"),
    runaway(0.1, "import json; json.loads('[' * 100_000)", "FAILURE"),
    runaway(0.2, "import os\nwhile True: os.open('/dev/null', os.O_RDONLY)", "FAILURE"),
    runaway(0.2, DEADLOCK, "FAILURE"),
    runaway(2, "while True: pass", "CPU_LIMIT", fuel="4M"),
    runaway(0.5, "import re; re.match('(a+)+$', 'a' * 60 + '!')", "CPU_LIMIT", fuel="8M"),
    runaway(0.2, SPINNING_THREADS, "CPU_LIMIT", fuel="15M"),
    runaway(0.5, "while True: pass", "TIMEOUT", timeout_s=0.005),
    runaway(0.5, "import time; time.sleep(99)", "TIMEOUT", timeout_s=0.005),
    runaway(0.2, SPINNING_THREADS, "TIMEOUT", timeout_s=0.01),
    runaway(1, "kept = []\nwhile True: kept.append(b'x' * 100_000)", "MEMORY_LIMIT", memory_mb=2),
    runaway(
        0.1,
        "kept = []\nwhile True: kept.append(b'x' * 100_000)  # past what a slot keeps",
        "MEMORY_LIMIT",
        memory_mb=12,
    ),
    runaway(1, "bytearray(8 << 30)", "MEMORY_LIMIT"),
    program(1, "while True: print(NUMBER)", "OUTPUT_LIMIT", FULL_OUTPUT, limits={"output_kb": 1}),
    runaway(1, "f = open('f', 'wb')\nwhile True: f.write(bytes(1 << 16))", "DISK_LIMIT", disk_mb=0.25),
    runaway(0.5, "import os\nfor n in range(10**9): os.mkdir(str(n))", "DISK_LIMIT", disk_mb=0.05),
    program(1, "import socket", "POLICY_VIOLATION", "", policy="analysis"),
    runaway(1, "import os; os.abort()", "CRASH"),
    runaway(0.5, "import _host; _host.call((5, b'{'))", "CRASH"),
    runaway(
        0.5, "import numpy as np\nnp.lib.stride_tricks.as_strided(np.zeros(1), (2,), (2**31 - 8,))[1] = 1", "CRASH"
    ),
    javascript(10, ""),
    javascript(2, "if (globalThis.left || [].left) throw 1; globalThis.left = Array.prototype.left = 1"),
    javascript(1, "null.x", "FAILURE"),
    javascript(0.1, "const down = () => down() + 1; down()", "FAILURE"),
    javascript(1, "for (;;);", "CPU_LIMIT", fuel="4M"),
    javascript(0.3, "for (;;);", "TIMEOUT", timeout_s=0.005),
    javascript(0.5, "const kept = []; for (;;) kept.push(new Uint8Array(100000))", "MEMORY_LIMIT", memory_mb=2),
    javascript(0.5, "for (;;) require('fs').appendFileSync('f', 'x'.repeat(9999))", "DISK_LIMIT", disk_mb=0.05),
    shell(2, "ls; echo NUMBER > left; cat left"),
    shell(1, "seq NUMBER | sort -n | tail -n 1"),
    shell(0.5, "echo NUMBER; false", "FAILURE"),
    shell(0.2, "echo NUMBER; yes | wc -l", "CPU_LIMIT", fuel="40M"),
    shell(0.2, "echo NUMBER; sleep 99 | cat", "TIMEOUT", timeout_s=0.01),
    shell(0.1, "echo NUMBER; seq 9999999 > full", "DISK_LIMIT", disk_mb=0.01),
    wasm(2, b"", "SUCCESS"),
    wasm(0.5, b"\x03\x40\x0c\0\x0b", "CPU_LIMIT", fuel="2M"),  # loop, br 0
    wasm(0.5, b"\x03\x40\x41\1\x40\0\x1a\x0c\0\x0b", "MEMORY_LIMIT", memory_mb=2),  # the same, with memory.grow
    wasm(0.05, b"\x10\0", "CRASH"),  # call 0
]
