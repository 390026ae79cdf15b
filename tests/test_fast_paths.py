"""What is done for speed, against the plain way of doing it."""

import pytest
import torch
from helpers import CPU, DEMO, accuracy, learn, make_tiny_encoder, quick_settings
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

from lgrp import Extractor, checkpoint
from lgrp.config import parse_settings
from lgrp.errors import UserError
from lgrp.methods import base, lgrp
from lgrp.model.encoder import Encoder
from lgrp.model.hardware import Hardware
from lgrp.model.int8 import Int8Products, weight_levels
from lgrp.model.optimiser import Adam

INT8 = Hardware(torch.device("cpu"), torch.float32, int8=True)
needs_int8 = pytest.mark.skipif(not Hardware.detect("cpu").int8, reason="no AVX2")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]
SENTENCES = DEMO.train[::5]


@pytest.mark.parametrize("device", DEVICES)
def test_adam_takes_the_steps_of_torch_s(device):
    def trained(step_with):
        torch.manual_seed(0)
        first, second, unused = (nn.Linear(4, 4).to(device) for _ in range(3))
        step = step_with([([*first.parameters()], 0.1), ([second.weight, unused.weight], 0.01)])
        for scale in (0.5, 1, 0.25):
            rows = torch.randn(8, 4).to(device)
            step(first(second(first(rows).tanh())).square().sum(), scale)  # `first` is used twice
        return [p for layer in (first, second, unused) for p in layer.parameters()]

    def torch_s(rates):
        optimiser = torch.optim.Adam([{"params": group} for group, _ in rates])

        def step(loss, scale):
            for group, (_, rate) in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * scale
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

        return step

    torch.testing.assert_close(trained(lambda rates: Adam(rates).descend), trained(torch_s))


@needs_int8
@torch.no_grad()
def test_int8_rounds_each_token_and_each_row_of_weights_on_its_own():
    def rounded(rows, steps=None):
        steps = rows.abs().amax(1, keepdim=True).clamp(min=1e-12) / 126 if steps is None else steps
        return (rows / steps).round() * steps

    def product(rows, layer):
        steps = layer.weight.abs().amax(1, keepdim=True) / weight_levels()
        return rows @ rounded(layer.weight, steps).T + layer.bias

    torch.manual_seed(0)
    up, down, products = nn.Linear(24, 40), nn.Linear(40, 24), Int8Products(torch.float32)
    rows = torch.randn(6, 24) * torch.tensor([0, 0.01, 0.3, 1, 10, 100])[:, None]
    close = {"rtol": 1e-4, "atol": 1e-4}
    torch.testing.assert_close(products(rows, up), [product(rounded(rows), up)], **close)
    inner = functional.gelu(product(rounded(rows), up))
    steps = (inner.amax(1, keepdim=True) / 239).clamp(min=0.17 / 16)
    expected = product(rounded(inner, steps), down)
    torch.testing.assert_close(products.feed_forward(rows, up, down), expected, **close)


@needs_int8
@torch.no_grad()
def test_int8_sums_of_the_largest_codes_do_not_overflow():
    layer, rows = nn.Linear(256, 32), torch.ones(40, 256)
    layer.weight[:16], layer.weight[16:] = 1, -1
    torch.testing.assert_close(Int8Products(torch.float32)(rows, layer), [layer(rows)])


@needs_int8
def test_int8_reads_nearly_the_same_whatever_else_is_in_the_batch(minilm):
    encoder = Encoder(minilm, INT8)
    ours, exact = encoder.read_sentences(SENTENCES), Encoder(minilm, CPU).read_sentences(SENTENCES)
    assert not torch.allclose(ours, exact, atol=1e-3)
    assert torch.cosine_similarity(ours, exact).min() > (0.99 if weight_levels() > 64 else 0.98)
    alone = torch.cat([encoder.read_sentences([sentence]) for sentence in SENTENCES[:5]])
    assert torch.cosine_similarity(ours[:5], alone).min() > 0.999


@needs_int8
def test_int8_follows_the_weights_however_they_change(tiny):
    used, fresh = Encoder(tiny, INT8), Encoder(tiny, INT8)
    before = used.read_sentences(SENTENCES)
    for parameter in [*used.trunk.layers.parameters(), *fresh.trunk.layers.parameters()]:
        parameter.data.mul_(1.5)
    assert used.read_sentences(SENTENCES).equal(fresh.read_sentences(SENTENCES))
    assert not used.read_sentences(SENTENCES).equal(before)


@pytest.mark.parametrize(
    ("capabilities", "wanted", "used"),
    [
        ({"avx2": True}, True, True),
        ({"avx2": True}, False, False),
        ({"neon": True}, True, False),
    ],
)
def test_int8_only_where_the_cpu_has_it(monkeypatch, capabilities, wanted, used):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    assert Hardware.detect("cpu", wanted).int8 is used


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_frozen_layers_stay_as_they_were_through_save_load_and_learn(tmp_path, architecture):
    source = make_tiny_encoder(tmp_path / "source", architecture)
    train = {"epochs": 40, "learning_rate": 1e-2, "reversed_share": 0.0, "stray_share": 0.0}
    model = Extractor(source, prepare_encoder={"frozen_layers": 1}, train=train)
    first, second = (task.instances for task in DEMO.tasks(6)[:2])
    model.learn(first, hold_out=False)
    assert accuracy(model.contents.method, first) > 80
    model.save(tmp_path / "model")
    model = Extractor.load(tmp_path / "model")
    model.learn(second, epochs=1)
    model.save(tmp_path / "model")
    before = load_file(source / "model.safetensors")
    after = load_file(tmp_path / "model/revision-2/encoder/model.safetensors")
    changed = {name.split(".")[2] for name, t in after.items() if not t.equal(before[name])}
    assert changed == {"1"}
    with pytest.raises(UserError, match="frozen_layers: this model uses 1"):
        model.change_settings(prepare_encoder={"frozen_layers": 0})


def test_layers_that_cannot_be_frozen_are_refused(tiny):
    with pytest.raises(UserError, match=r"got 2\. This encoder allows at most 1"):
        Encoder(tiny, CPU).freeze(2)
    with pytest.raises(UserError, match="can't learn under frozen layers"):
        parse_settings(
            {"prepare_encoder": {"frozen_layers": 1}, "train": {"label_tokens": "special"}}
        )


def test_a_checkpoint_links_only_the_files_that_did_not_change(tiny, tmp_path):
    method = learn(tiny, quick_settings(), DEMO.tasks(4)[:1])
    checkpoint.save(method, tmp_path / "before")
    method.prototypes[0, 0] += 1
    checkpoint.save(method, tmp_path / "after", after=tmp_path / "before")
    for file, same in (("weights.safetensors", True), ("buffers.safetensors", False)):
        assert (tmp_path / "after" / file).samefile(tmp_path / "before" / file) is same
    for name, shift in (("before", 1), ("after", 0)):
        stored = checkpoint.load(tmp_path / name, Encoder(tiny, CPU)).prototypes[0, 0]
        assert stored + shift == method.prototypes[0, 0]


@pytest.mark.parametrize("device", ["meta", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.parametrize("phase", ["train", "replay", "distill"])
def test_a_step_never_waits_for_the_device(tiny, monkeypatch, phase, device):
    """A meta tensor has no values, so whatever would wait for a GPU's fails on it."""
    settings, tasks = quick_settings(), DEMO.tasks(4)[:2]
    method = learn(tiny, settings, tasks)
    labels = method.labels_of(method.memory)
    grouped = [part.to(device) for part in lgrp.rows_by_relation(labels, len(method.relations))]
    monkeypatch.setattr(lgrp, "rows_by_relation", lambda *_: grouped)  # once a phase, not a step
    method.encoder.hardware = Hardware(torch.device(device), torch.float32)
    method.to(device)

    class Stepped(Exception):
        pass

    def one_step(losses_of, rates, *_):
        optimiser = Adam(rates)
        if device == "cuda":
            torch.cuda.set_sync_debug_mode("error")
        try:
            loss = sum(losses_of(list(range(20))).values())
            if device == "cuda":
                optimiser.descend(loss, 1)
            else:  # fused Adam has no meta kernel
                loss.backward()
        finally:
            if device == "cuda":
                torch.cuda.set_sync_debug_mode("default")
        raise Stepped

    monkeypatch.setattr(base, "fit", one_step)
    with pytest.raises(Stepped):
        method.run_phase(phase, tasks[1], settings)
