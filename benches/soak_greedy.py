"""The part of the soak that holds the memory targets, against greedy results, bodies, files and host-function calls.

A server's private memory must stay under 1.25 times `--total-memory` plus its base, and fall back when it is idle. One
run must take at most three times the sum of its limits, from the command, a batch and Python.
"""

import json
import os
import random
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, NamedTuple

from http_load import environment, private_mb, serving

TOTAL_MB, BASE_MB, IDLE_MB = 512, 640, 100
JOBS, CLIENTS = 8, 16
MAX_TIMES_LIMITS = 3


class Greedy(NamedTuple):
    code: str
    memory_mb: int
    disk_mb: int
    output_mb: int

    def limits(self) -> dict[str, int]:
        return {
            "memory_mb": self.memory_mb,
            "disk_mb": self.disk_mb,
            "output_kb": self.output_mb << 10,
            "timeout_s": 60,
        }


def sends(kind: int, head: str, item: str, count: int, tail: str) -> str:
    return f"import _host\n_host.call(({kind}, b'{head}' + b'{item},' * {count} + b'0{tail}'))"


# The first results and arguments have just under as many values as their limits allow.
PROGRAMS = {
    "a result of nested lists": Greedy(sends(5, "[", "[[[[[[[[0]]]]]]]]", 166_000, "]"), 100, 64, 10),
    "a result of nested objects": Greedy(sends(5, "[", '{"a":{"a":{"a":0}}}', 284_000, "]"), 100, 64, 10),
    "a result of short floats": Greedy(sends(5, "[", "1e15", 980_000, "]"), 20, 0, 40),
    "a result of too many values": Greedy(sends(5, "[", "[[[[[[[[0]]]]]]]]", 2_000_000, "]"), 120, 0, 40),
    "a result of bytes": Greedy("b'x' * (60 << 20)", 64, 0, 61),
    "control characters": Greedy("import os\nwhile True: os.write(1, b'\\1' * 65535 + b'\\xff')", 1, 0, 60),
    "a long error": Greedy("raise ValueError('\\1' * (3 << 20))", 100, 0, 60),
    "a large file": Greedy("f = open('a', 'wb', 0)\nwhile True: f.write(b'x' * 65536)", 1, 200, 1),
    "a sparse file": Greedy("open('a', 'wb').truncate(200 << 20)", 1, 201, 1),
    "many files": Greedy("for n in range(10**9): open(f'{n:0200}', 'w').close()", 2, 64, 1),
}
CALL = '{"name":"count","kwargs":{},"args":[['
CALLS = {
    "arguments of nested lists": Greedy(sends(12, CALL, "[[[[[[[[0]]]]]]]]", 83_000, "]]}"), 100, 64, 10),
    "arguments of nested objects": Greedy(sends(12, CALL, '{"a":{"a":{"a":0}}}', 142_000, "]]}"), 100, 64, 10),
    "calls that fail": Greedy("for _ in range(250):\n try: fail('x' * 4_000_000)\n except HostError: pass", 30, 0, 1),
}
# No limit counts native stack, or the pages of an image that a program writes.
UNCOUNTED = [
    Greedy("import json, time\ntry: json.loads('[' * 1_000_000)\nexcept RecursionError: time.sleep(0.3)", 10, 0, 1),
    Greedy("import gc, pandas, scipy, time\ngc.unfreeze(); gc.collect(); time.sleep(0.3)", 10, 0, 1),
]
NESTED = '{"a":' * 50 + "0" + "}" * 50
BODIES = [
    '{"code":"","globals":{"x":[' + ",".join([NESTED] * 19_000) + "]}}",
    '{"code":"","policy":"agent","globals":{"x":[' + ",".join(["[[0]]"] * 300_000) + "]}}",
    json.dumps({"code": "", "files": {"a": "x" * (30 << 20)}}),
    json.dumps({"code": "", "policy": "agent", "stdin": "x" * (30 << 20)}),
]
PYTHON_HOST = """
import fuelbox, json, logging, sys
logging.disable()
request = json.load(sys.stdin)
out = fuelbox.run(**request, functions={"count": len, "fail": {}.__getitem__})
out.result, out.files, out.stdout_bytes
"""


def peak_mb(command: list[str], stdin: str, folder: Path) -> float:
    """The most that a process had resident. A fresh process starts it, since a child inherits its parent's peak."""
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    env = environment(folder / "one.db") | {"FUELBOX_LOG": "off"}
    done = subprocess.run(
        [sys.executable, "-c", measure, *command], input=stdin, env=env, capture_output=True, text=True
    )
    return int(done.stdout) / 1024


def single_runs(fuelbox: str, folder: Path) -> bool:
    def peaks(program: Greedy, from_python_only: bool) -> dict[str, float]:
        result = None if "_host" in program.code else "_"
        request = json.dumps({"code": program.code, "limits": program.limits(), "result": result})
        found = {"Python": peak_mb([sys.executable, "-c", PYTHON_HOST], request, folder)}
        if not from_python_only:
            flags = [f"--memory={program.memory_mb}M", f"--disk={program.disk_mb}M", f"--output={program.output_mb}M"]
            flags += ["--timeout=60", *(["--result=_"] if result else [])]
            found["run"] = peak_mb([fuelbox, "run", "--json", *flags, "-c", program.code], "", folder)
            found["batch"] = peak_mb([fuelbox, "batch"], request, folder)
        return found

    print(f"One run's peak over that of an empty one, against the sum of its limits (target: {MAX_TIMES_LIMITS})")
    empty, worst = peaks(Greedy("", 1, 0, 1), False), 0.0
    for name, program in (PROGRAMS | CALLS).items():
        times = {host: (mb - empty[host]) / sum(program[1:]) for host, mb in peaks(program, name in CALLS).items()}
        print(f"  {name}: {', '.join(f'{host} {ratio:.2f}' for host, ratio in times.items())}")
        worst = max(worst, *times.values())
    return worst <= MAX_TIMES_LIMITS


class Client:
    """Sends greedy requests of every kind, and counts the answers."""

    def __init__(self, port: int, seed: int, answers: Counter[str]) -> None:
        self.port, self.dice, self.answers = port, random.Random(seed), answers

    def call(self, method: str, path: str, body: str = "", **headers: str) -> Any:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=300)
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            head = response.read(4096)
            while response.read(1 << 20):
                pass
            self.answers[str(response.status)] += 1
            return json.loads(head) if response.status == 201 else None
        except (OSError, HTTPException):
            # The server may refuse a body, and close the connection, before all of it is sent.
            self.answers["closed"] += 1
        finally:
            connection.close()

    def step(self) -> None:
        program = self.dice.choice([*PROGRAMS.values(), *UNCOUNTED * 3])
        body = json.dumps({"code": program.code, "limits": program.limits(), "result": "_"})
        match self.dice.choice(["plain", "plain", "streamed", "unread", "body", "session"]):
            case "plain":
                self.call("POST", "/v1/executions", body)
            case "streamed":
                self.call("POST", "/v1/executions", body, Accept="text/event-stream")
            case "body":
                self.call("POST", "/v1/executions", self.dice.choice(BODIES))
            case "session":
                if session := self.call("POST", "/v1/sessions"):
                    for _ in range(2):
                        self.call("POST", f"/v1/sessions/{session['id']}/executions", body)
                    self.call("DELETE", f"/v1/sessions/{session['id']}")
            case _:
                head = "POST /v1/executions HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n"
                with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as connection:
                    connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
                    time.sleep(3)

    def run_until(self, deadline: float) -> None:
        while time.monotonic() < deadline:
            self.step()


def greedy_server(fuelbox: str, folder: Path, seconds: float) -> bool:
    answers, peak = Counter[str](), 0.0
    with serving(fuelbox, folder / "greedy.db", f"--jobs={JOBS}", f"--total-memory={TOTAL_MB}M") as (port, pid):
        deadline = time.monotonic() + seconds
        clients = [threading.Thread(target=Client(port, n, answers).run_until, args=[deadline]) for n in range(CLIENTS)]
        for client in clients:
            client.start()
        while any(client.is_alive() for client in clients):
            peak = max(peak, private_mb(pid))
            time.sleep(0.002)
        time.sleep(4)
        idle = private_mb(pid)
        is_alive = os.waitpid(pid, os.WNOHANG) == (0, 0)
    bound = 1.25 * TOTAL_MB + BASE_MB
    print(f"{CLIENTS} greedy clients for {seconds:.0f} s, with {JOBS} jobs and --total-memory {TOTAL_MB}M")
    print(f"  answers: {', '.join(f'{code} {count}' for code, count in sorted(answers.items()))}")
    print(f"  peak {peak:.0f} MB (target: at most {bound:.0f}); idle {idle:.0f} MB (target: at most {IDLE_MB})")
    return is_alive and peak <= bound and idle <= IDLE_MB and answers["200"] > 0 and not answers["500"]
