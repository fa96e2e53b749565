"""fuelbox.ray on two local nodes, of which one is killed midway. Run it with scripts/test-ray."""

import os
import socket
import subprocess

import pytest
import ray
from ray.cluster_utils import Cluster

import fuelbox
import fuelbox.ray

DATABASE = os.environ["TEST_DATABASE_URL"]
ESSENCE = "id", "status", "stdout", "result", "error", "files"


@pytest.fixture(scope="module")
def cluster():
    # Ray probes outside addresses, so it must not have a way out.
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []
    # This installs the engine's signal handlers before Ray replaces them.
    fuelbox.run("")
    settings = {"object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    nodes = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False, **settings})
    second = nodes.add_node(num_cpus=1, **settings)
    ray.init(address=nodes.address, _node_ip_address="127.0.0.1")
    yield nodes, second
    ray.shutdown()
    nodes.shutdown()


def essence(outcome):
    return [outcome.to_dict()[key] for key in ESSENCE], outcome.metrics.fuel


def test_samples_are_graded_as_they_are_locally(cluster):
    problems = [{"task_id": n, "code": f"n = {n}", "test_list": [f"assert n == {n}"]} for n in range(3)]
    samples = [{"task_id": n % 3, "completion": f"n = {n % 4}"} for n in range(20)]
    assert list(fuelbox.ray.grade(samples, problems, chunk_size=3)) == fuelbox.grade(samples, problems)


def test_a_trap_in_the_driver_is_an_outcome(cluster):
    assert fuelbox.run("import os; os.abort()").status == "CRASH"


def test_a_bad_request_is_an_error_of_ours(cluster):
    with pytest.raises(fuelbox.InvalidRequestError, match="did you mean `code`"):
        list(fuelbox.ray.run_many([{"cod": ""}]))


def test_a_node_that_is_killed_loses_no_outcome(cluster, tmp_path):
    nodes, second = cluster
    endings = "n * n", "1 / 0", "bytes(1 << 30)", "open('f', 'w').write(str(n))"
    code = "import random, time\nprint(random.random(), node() and 1)\ntime.sleep(0.01)\n{}"
    requests = [{"id": n, "code": code.format(endings[n % 4]), "globals": {"n": n}} for n in range(400)]
    fixed = {"seed": 1, "start_time": "2030-01-01T00:00:00Z", "timeout_s": 100}

    def node():
        (tmp_path / ray.get_runtime_context().get_node_id()).touch()
        return 1

    outcomes, alive = [], True
    for outcome in fuelbox.ray.run_many(
        requests, chunk_size=10, database_url=DATABASE, functions={"node": node}, **fixed
    ):
        outcomes.append(outcome)
        if alive and len(list(tmp_path.iterdir())) == 2:
            nodes.remove_node(second, allow_graceful=False)
            alive, killed_at = False, len(outcomes)
    assert not alive and killed_at < 300

    local = fuelbox.run_many(requests, functions={"node": lambda: 1}, **fixed)
    assert list(map(essence, outcomes)) == list(map(essence, local))
    rows = subprocess.check_output(
        ["psql", "-XAt", DATABASE, "-c", "SELECT execution_id FROM sandbox_metrics"], text=True
    )
    assert {outcome.execution_id for outcome in outcomes} <= set(rows.split())
