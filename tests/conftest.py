import gc
import os
from pathlib import Path

import pytest
from helpers import make_tiny_encoder

from lgrp.model.pretrained import fetch_pretrained

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
gc.set_threshold(100_000)  # each full collection walks all of torch and transformers
SLOWEST = ("test_pipeline", "test_sweep", "test_quick_start")


def pytest_collection_modifyitems(items):
    """Those first, so that the workers end together."""
    items.sort(key=lambda item: item.path.stem not in SLOWEST)


@pytest.fixture(scope="session")
def tiny_source(tmp_path_factory):
    """A tiny random BERT, as a user's folder."""
    return make_tiny_encoder(tmp_path_factory.mktemp("encoders") / "tiny")


@pytest.fixture(scope="session")
def tiny(tiny_source):
    """The same, ready for `Encoder`."""
    fetch_pretrained(str(tiny_source), tiny_source.with_name("pretrained"))
    return tiny_source.with_name("pretrained")


@pytest.fixture(scope="session")
def minilm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("minilm") / "pretrained"
    fetch_pretrained("sentence-transformers/all-MiniLM-L6-v2", folder)
    return folder


@pytest.fixture
def corpora():
    if "LGRP_TEST_DATA" not in os.environ:
        pytest.skip("LGRP_TEST_DATA does not name a folder of corpora")
    return Path(os.environ["LGRP_TEST_DATA"])
