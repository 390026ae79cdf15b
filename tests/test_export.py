import pytest
import requests
from helpers import DEMO, QUICK, ROOT, free_port, serving
from test_extractor import FIRST, sentences_in

from lgrp import Extractor, UserError
from lgrp.export import export_model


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
