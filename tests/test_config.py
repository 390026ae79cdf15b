import re

import pytest
import yaml
from helpers import ROOT

from lgrp.config import Settings, parse_settings
from lgrp.errors import UserError
from lgrp.evaluation.record import flattened


def test_every_setting_is_in_params_yaml_and_in_the_docs():
    written = flattened(yaml.safe_load((ROOT / "params.yaml").read_text()))
    keys = {key for key in flattened(Settings().model_dump()) if not key.startswith("tasks.")}
    assert keys <= written.keys()
    documented = re.findall(r"^\| `([\w.]+)`", (ROOT / "docs/settings.md").read_text(), re.M)
    assert set(documented) == keys | {"tasks"}


def test_a_rate_that_yaml_reads_as_text_is_a_number():
    assert (
        parse_settings(yaml.safe_load("train: {learning_rate: 2e-5}")).train.learning_rate == 2e-5
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("memory_sise: 5", "memory_sise: no such setting. Remove it, or use: memory_size."),
        ("train: {epoch: 1}", "train.epoch: no such setting. Remove it, or use: epochs."),
        ("memory_size: ten", "memory_size: got 'ten'. Input should be a valid integer."),
        ("memory_size: true", "memory_size: got True. Input should be a valid integer."),
        ("memory_size: 0", "memory_size: got 0. Input should be greater than or equal to 1."),
        ("order: 5", "order: got 5. Input should be less than or equal to 4."),
        ("replay: {temperature: .nan}", "replay.temperature: got nan. Input should be a finite"),
        ("train: {learning_rate: low}", "learning_rate: got 'low'. Input should be a number."),
        ("evaluate: {split: dev}", "evaluate.split: got 'dev'. Input should be 'test' or 'valid"),
        ("replay: false", "replay: got False. Input should be a mapping"),
        ("tasks: {last: t2, prev: {t2: t0}}", "tasks=${schedules.k10}"),
        ("{dataset: tacred, evaluate: {split: validation}}", "evaluate.split: TACRED's protocol"),
    ],
)
def test_a_bad_setting_is_refused_with_its_key_and_the_fix(text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        parse_settings(yaml.safe_load(text))
