import dataclasses

import pytest
import torch
from helpers import CPU, DEMO, learn, quick_settings
from safetensors.torch import load_file

from lgrp import checkpoint
from lgrp.errors import UserError
from lgrp.methods import method_class
from lgrp.methods.base import PHASES
from lgrp.model.encoder import Encoder
from lgrp.model.fit import fit
from lgrp.model.memory import typical_rows
from lgrp.model.recipes import recipe_for
from lgrp.model.tokens import MarkerTokenizer

TASKS = DEMO.tasks(4)


@pytest.fixture(scope="module")
def intact(tiny):
    return learn(tiny, quick_settings())


def same_scores(one, other):
    return torch.equal(one.scores(DEMO.validation), other.scores(DEMO.validation))


def test_the_seed_fixes_the_result(tiny, intact):
    assert same_scores(intact, learn(tiny, quick_settings()))
    assert not same_scores(intact, learn(tiny, quick_settings(seed=1)))


@pytest.mark.parametrize(
    "ablation",
    [
        {"distill": {"multi_similarity": False}},
        {"train": {"label_infusion": False}},
        {"train": {"label_tokens": "special"}},
        {"build_prototypes": {"pooling": "mean"}},
        {"distill": {"feature_weight": 0}},
        {"distill": {"pair_weight": 0}},
    ],
    ids=str,
)
def test_each_ablation_changes_the_result(tiny, intact, ablation):
    ablated = learn(tiny, quick_settings(**ablation))
    change = intact.scores(DEMO.validation) - ablated.scores(DEMO.validation)
    assert change.abs().max() > 1e-3


def test_attention_trains_and_the_label_guides_it(tiny, intact):
    untrained = method_class("lgrp").new(Encoder(tiny, CPU), seed=0).attention.state_dict()
    for name, trained in intact.attention.state_dict().items():
        assert not torch.equal(trained, untrained[name]), name
    features, present = intact.bank.view(6, 10, -1), torch.ones(6, 10, dtype=torch.bool)
    own, swapped = (
        intact.attention.weights(queries, features, present, heads=8)
        for queries in (intact.queries, intact.queries.roll(1, 0))
    )
    assert not torch.allclose(own, swapped)


def test_what_each_phase_reads(tiny, monkeypatch):
    """Labels are appended in training only, and old sentences come from the memory only."""
    read, sentence = [], MarkerTokenizer.sentence

    def spy(self, instance, label=()):
        read.append((instance, list(label)))
        return sentence(self, instance, label)

    settings = quick_settings(train={"epochs": 4, "infusion_probability": 0.3})
    method = learn(tiny, settings, TASKS[:1])
    allowed = {*method.memory, *TASKS[1].instances}
    monkeypatch.setattr(MarkerTokenizer, "sentence", spy)
    method.run_phase("train", TASKS[1], settings)
    infused = [(row, label) for row, label in read if label]
    assert len(infused) / len(read) == pytest.approx(0.3, abs=0.08)
    assert all(label == method.encoder.tokenizer.words(row.relation) for row, label in infused)
    for phase in PHASES[1:]:
        method.run_phase(phase, TASKS[1], settings)
    assert {row for row, _ in read} == allowed
    method.scores(DEMO.test)
    assert len([label for _, label in read if label]) == len(infused)


def test_distillation_aims_at_the_previous_tasks_features(tiny, intact):
    before = learn(tiny, quick_settings(), TASKS[:1])
    torch.testing.assert_close(intact.previous, before.features(before.memory))
    assert intact.memory[:30] == before.memory


def test_prototypes_are_rebuilt_after_the_last_update(tiny):
    method = learn(tiny, quick_settings(build_prototypes={"pooling": "mean"}))
    means = method.features(method.memory).view(6, 10, -1).mean(1)
    torch.testing.assert_close(method.prototypes, means)


def test_memory_takes_the_middle_of_each_cluster():
    centres = torch.tensor([[0.0, 0], [50, 0], [0, 50]])
    offsets = torch.tensor([[1.0, 0], [-1, 0], [0, 0], [0, 1], [0, -1]])
    assert sorted(typical_rows((centres[:, None] + offsets).flatten(0, 1), 3, 5)) == [2, 7, 12]


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
def test_memory_rows_are_distinct_even_where_features_are_not():
    assert len(set(typical_rows(torch.ones(20, 4), 5, 1))) == 5


@pytest.mark.parametrize(("size", "stored"), [(1, 6), (1000, 180)])
def test_extreme_memory_sizes_and_repeated_rows(tiny, size, stored):
    doubled = [dataclasses.replace(task, instances=task.instances * 2) for task in TASKS[:2]]
    method = learn(tiny, quick_settings(memory_size=size), doubled)
    assert len(method.memory) == len(set(method.memory)) == stored
    assert method.scores(DEMO.test).isfinite().all()


@pytest.mark.parametrize("label_tokens", ["words", "special"])
def test_a_checkpoint_between_phases_changes_nothing(tiny, tmp_path, label_tokens):
    def reopened(method):
        checkpoint.save(method, tmp_path / "state")
        return checkpoint.load(tmp_path / "state", Encoder(tiny, CPU))

    settings = quick_settings(train={"label_tokens": label_tokens})
    assert same_scores(learn(tiny, settings), learn(tiny, settings, after_phase=reopened))


def test_a_checkpoint_holds_only_tensors_that_train(tiny, intact, tmp_path):
    checkpoint.save(intact, tmp_path / "state")
    assert {file.suffix for file in (tmp_path / "state").iterdir()} == {
        ".safetensors",
        ".json",
        ".jsonl",
    }
    stored = load_file(tmp_path / "state/weights.safetensors")
    start = method_class("lgrp").new(Encoder(tiny, CPU), seed=0).state_dict()
    changed = {n for n, p in intact.named_parameters() if not torch.equal(p, start[n])}
    # Softmax ignores a key's bias, so the last layer never reads its own.
    assert stored.keys() == changed | {"encoder.trunk.layers.1.attention.self.key.bias"}


def test_a_failed_save_leaves_the_old_checkpoint(intact, tmp_path, monkeypatch):
    def contents():
        return {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}

    def full_disk(tensors, file):
        file.write_bytes(b"half")
        raise OSError("No space left on device")

    checkpoint.save(intact, tmp_path / "state")
    before = contents()
    monkeypatch.setattr(checkpoint, "save_file", full_disk)
    with pytest.raises(OSError, match="No space"):
        checkpoint.save(intact, tmp_path / "state")
    assert contents() == before


def test_rates_warm_up_and_decay():
    weight, seen = torch.nn.Parameter(torch.zeros(()).double()), []

    def losses_of(rows):
        seen.append(weight.item())
        return {"slope": weight * 1}

    fit(losses_of, [([weight], 0.1)], rows=4, epochs=5, batch_size=1)
    # Under a constant gradient, Adam's step is the rate.
    steps = -torch.tensor([*seen, weight.item()]).diff()
    assert steps.tolist() == pytest.approx([0.05, 0.1, *(k / 180 for k in range(18, 0, -1))], 1e-4)


def test_a_loss_that_is_not_finite_stops_training():
    weight = torch.nn.Parameter(torch.zeros(()))
    with pytest.raises(UserError, match="broken loss is not finite"):
        fit(lambda rows: {"broken": weight / 0}, [([weight], 0.1)], 2, 1, 1)


def test_epochs_and_rates_follow_the_encoder_and_the_task():
    assert recipe_for(768).train_rate < recipe_for(384).train_rate
    assert recipe_for(768).train_epochs(sentences=3360, batch_size=32) == 1
    assert recipe_for(768).train_epochs(sentences=320, batch_size=32) == 10


def test_settings_that_do_not_fit_are_refused(intact):
    with pytest.raises(UserError, match=r"method: got 'lrgp'\. Use one of: .*lgrp"):
        method_class("lrgp")
    with pytest.raises(UserError, match=r"build_prototypes\.heads: got 7\. Use a divisor"):
        intact.check(quick_settings(build_prototypes={"heads": 7}))
