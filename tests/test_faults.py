"""Whatever goes wrong, a model folder holds the old model or the new one, whole."""

import itertools
import json
import os
import resource
import shutil
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import torch
from helpers import DEMO, QUICK, ROOT

from lgrp import Extractor, UserError, checkpoint, manifest, read
from lgrp.export import export_model
from lgrp.methods import base
from lgrp.model.pretrained import fetch_pretrained
from lgrp.new_project import create_project

FIRST, SECOND, THIRD = (task.instances[::3] for task in DEMO.tasks(4)[:3])
# A forked child only saves, so it needs none of the parent's threads.
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork")


def answers(model):
    return [(p.best, p.score) for p in model.predict_all(DEMO.test[::20])]


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


@pytest.fixture(scope="module")
def original(tiny_source, tmp_path_factory):
    model = Extractor(tiny_source, memory_size=4, device="cpu", **QUICK)
    model.learn(FIRST)
    model.save(folder := tmp_path_factory.mktemp("faults") / "model")
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "model")


@pytest.fixture
def taught(folder):
    """The next state of `folder`, not yet saved."""
    model = Extractor.load(folder, "cpu")
    model.learn(SECOND)
    return model


def in_a_child(action):
    """Its exit status: 0, 2 for a `UserError`, or minus the signal that killed it."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    status = 1
    try:
        torch.set_num_threads(1)
        action()
        status = 0
    except UserError:
        status = 2
    except KeyboardInterrupt:
        status = -signal.SIGINT % 256
    finally:
        os._exit(status)


def at_file_operation(number, sent):
    count = itertools.count()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

    def hook(event, _):
        if event.startswith(("open", "os.", "shutil.")) and next(count) == number:
            signal.raise_signal(sent)

    sys.addaudithook(hook)


@pytest.mark.parametrize(
    ("sent", "first_save", "step"),
    [(signal.SIGKILL, False, 1), (signal.SIGKILL, True, 3), (signal.SIGINT, False, 3)],
)
def test_a_save_that_is_stopped_at_any_point(original, folder, taught, sent, first_save, step):
    old, new = None if first_save else answers(Extractor.load(folder, "cpu")), answers(taught)
    found = []
    for point in itertools.count(0, step):
        shutil.rmtree(folder, ignore_errors=True)
        if not first_save:
            shutil.copytree(original, folder)
        status = in_a_child(lambda n=point: (at_file_operation(n, sent), taught.save(folder)))
        found.append(answers(Extractor.load(folder, "cpu")) if folder.exists() else None)
        if status == 0:
            break
        assert status % 256 == -sent % 256
        if point % 10 == 0:  # the next save works, and clears up
            taught.save(folder, overwrite=True)
            assert len(list(folder.iterdir())) == 3
            assert [path for path in folder.parent.iterdir() if path.is_dir()] == [folder]
    assert point >= 100
    assert [state for state, _ in itertools.groupby(found)] == [old, new]


@pytest.mark.parametrize("room", [10, 2_000, 100_000])
def test_a_full_disk(folder, taught, room):
    def save(target):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        taught.save(target)

    before = contents(folder)
    assert in_a_child(lambda: save(folder)) == 2
    assert in_a_child(lambda: save(folder.with_name("new"))) == 2
    assert contents(folder) == before
    assert [path for path in folder.parent.iterdir() if path.is_dir()] == [folder]


def test_a_read_only_folder_predicts_and_is_refused_before_any_training(original):
    def use(folder):
        with suppress(PermissionError):
            os.setuid(65534)  # root may write anywhere
        assert len(Extractor.load(folder, "cpu").relations) == 3
        with pytest.raises(UserError, match="read-only"), manifest.changing(folder):
            pass

    with TemporaryDirectory() as scratch:
        folder = shutil.copytree(original, Path(scratch, "model"))
        for path in (Path(scratch), folder, *folder.rglob("*")):
            path.chmod(0o555)
        assert in_a_child(lambda: use(folder)) == 0


def test_of_two_learners_the_second_is_told(folder, taught):
    other = Extractor.load(folder)
    other.learn(THIRD)
    taught.save(folder)
    with pytest.raises(UserError, match="has changed since this one was loaded"):
        other.save(folder)
    assert Extractor.load(folder).relations == taught.relations
    taught.save(folder)
    other.save(folder, overwrite=True)
    assert Extractor.load(folder).relations == other.relations


def test_a_load_during_a_save_gets_one_whole_model(folder, taught, monkeypatch):
    load, saves = checkpoint.load, [lambda: taught.save(folder)]

    def overtaken(*given):
        while saves:
            saves.pop()()
        return load(*given)

    monkeypatch.setattr(checkpoint, "load", overtaken)
    assert answers(Extractor.load(folder, "cpu")) == answers(taught)


def test_nothing_overwrites_what_is_not_its_own(folder, taught, tmp_path):
    (theirs := tmp_path / "theirs").mkdir()
    (theirs / "model.json").write_text('{"layers": 3}')
    for write in (taught.save, create_project, lambda to: export_model(folder, to)):
        for target in (theirs, theirs / "model.json"):
            with pytest.raises(UserError):
                write(target)
    assert contents(theirs) == {Path("model.json"): b'{"layers": 3}'}
    (folder / "revision-notes").mkdir()
    taught.save(folder)
    assert (folder / "revision-notes").exists()


@pytest.mark.parametrize("damage", ["cut", "altered", "missing"])
def test_a_damaged_file_is_named(folder, damage):
    files = [f for f in folder.rglob("*") if f.is_file() and f.name != "README.md"]
    assert len(files) == 10
    for file in files:
        whole = file.read_bytes()
        place = whole.index(b'"seed": 0') + 8 if file.name == "model.json" else len(whole) - 1
        altered = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        file.write_bytes(whole[: len(whole) // 2] if damage == "cut" else altered)
        if damage == "missing":
            file.unlink()
        with pytest.raises(UserError, match=file.name):
            Extractor.load(folder)
        file.write_bytes(whole)


def test_a_newer_format_is_named(folder):
    (folder / "model.json").write_text(json.dumps({"format": "lgrp model", "version": 99}))
    with pytest.raises(UserError, match=r"model\.json has format version 99\. Upgrade"):
        Extractor.load(folder)


def test_loading_runs_no_code_from_the_folder(folder, tmp_path):
    encoder, about = folder / "revision-1/encoder", manifest.read(folder)
    (encoder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((encoder / "config.json").read_text())
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (encoder / "config.json").write_text(json.dumps(config | own))
    manifest.write(folder, about | {"files": {}})
    with pytest.raises(UserError, match="custom code"):
        Extractor.load(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("kept", sorted((ROOT / "tests/models").iterdir()), ids=lambda p: p.name)
def test_a_model_of_each_format_version_opens_answers_and_learns(kept, tmp_path):
    folder = shutil.copytree(kept / "model", tmp_path / "model")
    model = Extractor.load(folder, "cpu", int8=False)
    expected = [json.loads(line) for line in (kept / "answers.jsonl").read_text().splitlines()]
    found = list(model.predict_all(read(kept / "answers.jsonl"), threshold=0))
    assert [p.relation for p in found] == [line["relation"] for line in expected]
    assert [p.score for p in found] == pytest.approx([line["score"] for line in expected], abs=0.05)
    assert len(model.contents.method.memory) == 12
    model.learn(THIRD)
    model.save(folder)
    assert len(Extractor.load(folder).relations) == 6


@pytest.mark.parametrize("fault", ["loss", "last step", "Ctrl-C"])
def test_a_failed_lesson_leaves_the_model_as_it_was(taught, folder, monkeypatch, fault):
    fit, before, twin = base.fit, answers(taught), Extractor.load(folder, "cpu")

    def failing(losses_of, *more):
        if fault == "loss":
            return fit(lambda rows: {"total": sum(losses_of(rows).values()) * torch.nan}, *more)
        history = fit(losses_of, *more)
        if fault == "Ctrl-C":
            raise KeyboardInterrupt
        taught.contents.method.encoder.added.data[0, 0] = torch.nan
        return history

    with monkeypatch.context() as patch, pytest.raises((UserError, KeyboardInterrupt)) as raised:
        patch.setattr(base, "fit", failing)
        taught.learn(THIRD)
    assert fault == "Ctrl-C" or "not finite" in str(raised.value)
    assert answers(taught) == before
    twin.learn(SECOND)
    for model in (taught, twin):
        model.learn(THIRD)
    assert answers(taught) == answers(twin)


@pytest.fixture
def connections(monkeypatch):
    """No network: every attempt is noted, and fails."""
    tried = []

    def unreachable(*address, **_):
        tried.append(address)
        raise socket.gaierror("no network")

    monkeypatch.setattr(socket, "getaddrinfo", unreachable)
    monkeypatch.setattr(socket.socket, "connect", unreachable)
    monkeypatch.setattr("time.sleep", lambda _: None)
    return tried


def test_a_cached_encoder_needs_no_connection(minilm, connections, tmp_path):
    fetch_pretrained("sentence-transformers/all-MiniLM-L6-v2", tmp_path / "encoder")
    assert contents(tmp_path / "encoder") == contents(minilm)
    assert connections == []


def test_an_encoder_that_cannot_be_had_gives_one_message(connections, tiny_source, tmp_path):
    wordless = shutil.copytree(tiny_source, tmp_path / "wordless")
    (wordless / "tokenizer.json").unlink()
    for name in ("no such name!", "not-in-the-cache", wordless):
        with pytest.raises(UserError, match="encoder: could not load"):
            Extractor(name)
