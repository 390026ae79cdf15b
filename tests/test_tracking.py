import json

import pytest
from helpers import ROOT, free_port, serving

from lgrp.errors import UserError
from lgrp.tracking import MlflowClient, log_run

RECORD = json.loads((ROOT / "metrics/runs/lgrp-fewrel-bert-order0.json").read_text())


@pytest.fixture
def plots(tmp_path):
    (tmp_path / "plots").mkdir()
    (tmp_path / "plots/accuracy.png").write_bytes(b"picture")
    return tmp_path / "plots"


@pytest.fixture
def unused_port(monkeypatch):
    port = free_port()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    return port


@pytest.fixture
def server(unused_port, tmp_path_factory):
    command = ["server", "--backend-store-uri", "sqlite:///db"]
    with serving(command, unused_port, tmp_path_factory.mktemp("server")) as address:
        yield address


def test_a_server_gets_one_run_for_one_result(server, plots, tmp_path):
    log_run(RECORD, plots, "study", tmp_path)
    log_run(RECORD | {"seconds": 1, "commit": None}, plots, "study", tmp_path)
    client = MlflowClient(server)
    experiment = [client.get_experiment_by_name("study").experiment_id]
    [run] = client.search_runs(experiment)
    assert run.data.metrics["final_accuracy"] == RECORD["summary"]["final_accuracy"]
    assert [a.path for a in client.list_artifacts(run.info.run_id, "plots")] == [
        "plots/accuracy.png"
    ]
    assert not (tmp_path / "mlflow.db").exists()

    client.set_terminated(run.info.run_id, "KILLED")
    log_run(RECORD, plots, "study", tmp_path)
    log_run(RECORD | {"code": "edited"}, plots, "study", tmp_path)
    assert [run.info.status for run in client.search_runs(experiment)] == ["FINISHED"] * 2


def test_a_server_that_is_down_gives_one_message(unused_port, plots, tmp_path):
    with pytest.raises(UserError, match="The results are kept"):
        log_run(RECORD, plots, "study", tmp_path)
