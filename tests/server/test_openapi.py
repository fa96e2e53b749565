"""Schemathesis, with all of its checks, against the server's own document."""

import subprocess
import sys


def test_schemathesis_finds_nothing(serve, tmp_path):
    server = serve("--max-sessions", "1000", FUELBOX_TOKEN="secret")
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    command += ["--header", "Authorization: Bearer secret", "--checks", "all", "--seed", "1", "--max-examples", "25"]
    command += ["--request-timeout", "120", "--suppress-health-check", "too_slow", "--generation-database", "none"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert server.http.get("/v1/stats").json()["executions"] > 25
