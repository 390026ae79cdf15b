import pytest
import requests
import torch
from helpers import DEMO, QUICK, ROOT, free_port, serving
from test_extractor import FIRST, SECOND, sentences_in

from lgrp import Extractor, UserError
from lgrp.export import drop_training_text, export_model


@pytest.mark.filterwarnings("error:.*[Tt]ype hint")
def test_mlflow_serves_an_export_that_holds_no_sentences(tiny_source, tmp_path):
    model, exported = Extractor(tiny_source, **QUICK), tmp_path / "exported"
    model.learn(FIRST)
    model.save(tmp_path / "model")
    export_model(tmp_path / "model", exported)
    assert len(sentences_in(tmp_path / "model")) == 90
    assert sentences_in(exported) == []
    assert str(ROOT) not in (exported / "MLmodel").read_text()
    assert not list(exported.rglob("*.pkl"))
    with pytest.raises(UserError, match="exists"):
        export_model(tmp_path / "model", exported)

    rows, port = DEMO.test[:3], free_port()
    command = ["models", "serve", "--env-manager", "local", "-m", exported]
    with serving(command, port, tmp_path) as address:
        records = [row.as_line() for row in rows]
        answer = requests.post(f"{address}/invocations", json={"dataframe_records": records})
        assert answer.json()["predictions"] == [p.as_line() for p in model.predict_all(rows)]
        wrong = [{"text": "Ada founded Acme.", "head": "Apex", "tail": "Ada"}]
        answer = requests.post(f"{address}/invocations", json={"dataframe_records": wrong})
        assert answer.status_code == 400
        assert "record 1: head: 'Apex' does not occur" in answer.text


def test_an_export_of_lgrp_plus_holds_nothing_of_the_mentions_tokens(tiny_source, tmp_path):
    model, markers_only = (
        Extractor(tiny_source, method="lgrp-plus", plus={"mentions": mentions}, **QUICK)
        for mentions in (True, False)
    )
    for each in (model, markers_only):
        each.learn(FIRST + SECOND)  # enough to calibrate on
    floor = model.contents.decision.floor
    drop_training_text(model)
    model.save(tmp_path / "model")
    found, expected = Extractor.load(tmp_path / "model").contents, markers_only.contents
    torch.testing.assert_close(found.method.state_dict(), expected.method.state_dict())
    assert found.decision.floor == pytest.approx(expected.decision.floor, abs=1e-4) != floor
    torch.testing.assert_close(found.decision.directions, expected.decision.directions)
