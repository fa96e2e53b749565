"""The server's own document: under all of Schemathesis' checks, and as the types of a TypeScript client."""

import os
import shutil
import subprocess
import sys
from pathlib import Path


def test_schemathesis_finds_nothing(serve, tmp_path):
    server = serve("--max-sessions", "1000", FUELBOX_TOKEN="secret")
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    command += ["--header", "Authorization: Bearer secret", "--checks", "all", "--seed", "1", "--max-examples", "25"]
    command += ["--request-timeout", "120", "--suppress-health-check", "too_slow", "--generation-database", "none"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert server.http.get("/v1/stats").json()["executions"] > 25


def test_the_typescript_example_compiles_with_generated_types_and_runs(server, tmp_path):
    example = shutil.copytree(Path(__file__).parents[2] / "examples/typescript", tmp_path / "example")
    subprocess.run(
        ["npm", "install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts"], cwd=example, check=True
    )
    env = os.environ | {"FUELBOX_URL": server.url, "NO_PROXY": "127.0.0.1", "REDOCLY_TELEMETRY": "off"}
    done = subprocess.run(["npm", "start", "--silent"], cwd=example, env=env, capture_output=True, text=True)
    assert done.stdout.endswith("SUCCESS 3 calls\n4 at most; 9.0 in all\n"), done.stdout + done.stderr
