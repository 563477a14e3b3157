import json

import pytest
from distributed import Client, LocalCluster

from tests.agent.recordings import write_sequence

SWEEP = "--model", "mog2", "--model", "knn", "--sweep", "threshold=2,900", "--sweep", "history=20,500", "--json"


@pytest.fixture
def dataset(tmp_path):
    write_sequence(tmp_path / "day/yard")
    write_sequence(tmp_path / "night/yard", "5 30", count=30, arrives=3)
    return tmp_path


def untimed(ended):
    assert ended.status == 0, ended.err
    return json.loads(
        ended.out, object_hook=lambda table: {k: v for k, v in table.items() if k not in ("fps", "speed")}
    )


def test_a_sweep_scores_the_same_here_in_two_processes_and_on_two_dask_workers(stillwatch, dataset):
    here = untimed(stillwatch("evaluate", dataset, *SWEEP, "--jobs", 1))
    assert len({model["mean"]["f_measure"] for model in here["models"]}) > 2
    assert untimed(stillwatch("evaluate", dataset, *SWEEP, "--jobs", 2)) == here
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **loopback) as cluster, Client(cluster) as own:
        own.wait_for_workers(2)
        assert untimed(stillwatch("evaluate", dataset, *SWEEP, "--scheduler", cluster.scheduler_address)) == here
        done = own.run(lambda dask_worker: dask_worker.state.executed_count)
        assert len(done) == 2
        assert min(done.values()) > 0
        failed = stillwatch("evaluate", dataset, *SWEEP, "--bands", 5, "--scheduler", cluster.scheduler_address)
        assert (failed.status, "has no band 5" in failed.err) == (2, True)


def test_a_mistake_found_in_another_process_is_one_message(stillwatch, dataset):
    (dataset / "night/yard/input/in000002.png").write_text("not a picture")
    ended = stillwatch("evaluate", dataset, *SWEEP, "--jobs", 2)
    assert (ended.status, ended.out, ended.err.count("\n")) == (2, "", 1)
    assert "in000002.png" in ended.err
