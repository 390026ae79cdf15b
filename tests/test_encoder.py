"""The encoder against `transformers`, on every kind of hardware that is present."""

import pytest
import torch
from helpers import CPU, DEMO, accuracy, learn, make_tiny_encoder, quick_settings
from transformers import AutoModel

from lgrp.errors import UserError
from lgrp.model.any_transformer import AnyTransformer
from lgrp.model.encoder import Encoder
from lgrp.model.hardware import Hardware
from lgrp.model.packed_bert import PackedBert
from lgrp.model.pretrained import fetch_pretrained

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
needs_bf16 = pytest.mark.skipif(
    Hardware.detect("cpu").matmul_dtype != torch.bfloat16, reason="no bf16 in this CPU"
)
HARDWARE = [
    pytest.param(Hardware(torch.device(device), dtype), id=f"{device}-{dtype}", marks=marks)
    for device, dtype, marks in (
        ("cpu", torch.float32, ()),
        ("cpu", torch.bfloat16, needs_bf16),
        ("cuda", torch.float32, needs_cuda),
        ("cuda", torch.bfloat16, needs_cuda),
    )
]
SENTENCES = DEMO.train[::50]


def reference(model, added, batch):
    """The markers' outputs from `transformers`, a sentence at a time, so with no padding."""
    outputs = []
    for tokens in batch:
        table = model.get_input_embeddings().weight
        words = torch.stack([table[i] if i >= 0 else added[-1 - i] for i in tokens.ids])
        outputs.append(model(inputs_embeds=words[None]).last_hidden_state[0, tokens.wanted])
    return torch.stack(outputs).flatten(1)


def relative_error(ours, theirs):
    return float((ours.detach().cpu() - theirs.detach()).norm() / theirs.detach().norm())


@pytest.mark.parametrize("hardware", HARDWARE)
@pytest.mark.parametrize("folder", ["tiny", "minilm"])
def test_outputs_and_gradients_agree_with_transformers(request, folder, hardware):
    folder = request.getfixturevalue(folder)
    encoder, model = Encoder(folder, hardware), AutoModel.from_pretrained(folder).eval()
    assert isinstance(encoder.trunk, PackedBert)
    added = encoder.added.detach().cpu().clone().requires_grad_()
    batch = [encoder.tokenizer.sentence(sentence) for sentence in SENTENCES]
    ours, theirs = encoder(batch), reference(model, added, batch)
    torch.manual_seed(0)
    direction = torch.randn_like(theirs)
    ours.backward(direction.to(ours.device))
    theirs.backward(direction)

    limit = 1e-4 if hardware.matmul_dtype == torch.float32 else 0.08
    assert relative_error(ours, theirs) < limit / 4
    assert relative_error(encoder.read_sentences(SENTENCES), theirs) < limit / 4
    assert relative_error(encoder.added.grad, added.grad) < limit
    expected = dict(model.encoder.layer.named_parameters())
    assert expected.keys() == dict(encoder.trunk.layers.named_parameters()).keys()
    for name, parameter in encoder.trunk.layers.named_parameters():
        if not name.endswith("key.bias"):  # softmax ignores it, so its gradient is only noise
            assert relative_error(parameter.grad, expected[name].grad) < limit, name


def test_a_label_is_the_mean_output_over_its_words(tiny):
    encoder, model = Encoder(tiny, CPU), AutoModel.from_pretrained(tiny).eval()
    labels = [encoder.tokenizer.words(name) for name in ("born", "is the mother of")]
    for ours, label in zip(encoder.read_labels(labels), labels, strict=True):
        theirs = model(torch.tensor([[2, *label, 3]])).last_hidden_state[0, 1:-1].mean(0)
        assert relative_error(ours, theirs) < 1e-5


@pytest.mark.parametrize(
    ("architecture", "config"),
    [
        ("roberta", {}),
        ("distilbert", {"hidden_dim": 64}),
        ("albert", {"embedding_size": 16}),
        ("bert", {"hidden_act": "relu"}),
    ],
)
def test_other_encoders_run_through_transformers(tmp_path, architecture, config):
    folder = tmp_path / "pretrained"
    fetch_pretrained(str(make_tiny_encoder(tmp_path / "own", architecture, **config)), folder)
    encoder, model = Encoder(folder, CPU), AutoModel.from_pretrained(folder).eval()
    assert isinstance(encoder.trunk, AnyTransformer)
    batch = [encoder.tokenizer.sentence(sentence) for sentence in SENTENCES]
    assert relative_error(encoder(batch), reference(model, encoder.added, batch)) < 1e-4
    settings = quick_settings(train={"epochs": 30, "learning_rate": 3e-3})
    assert accuracy(learn(folder, settings, DEMO.tasks(4)[:1]), DEMO.train) > 80


@pytest.mark.parametrize("hardware", HARDWARE)
def test_every_phase_runs_and_learns(tiny, hardware):
    settings = quick_settings(
        train={"epochs": 15, "label_tokens": "special"}, replay={"epochs": 15}
    )
    method = learn(tiny, settings, hardware=hardware)
    assert method.prototypes.device.type == hardware.device.type
    assert accuracy(method, method.memory) > 80


@pytest.mark.parametrize(
    ("capabilities", "dtype"),
    [
        ({"avx512_bf16": True}, torch.bfloat16),
        ({"amx_bf16": True}, torch.bfloat16),
        ({"avx512_bf16": False, "avx2": True}, torch.float32),
    ],
)
def test_bf16_only_where_the_cpu_has_it(monkeypatch, capabilities, dtype):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    assert Hardware.detect(int8=False) == Hardware(torch.device("cpu"), dtype)


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(UserError, match=f"encoder: could not load '{tmp_path}'"):
        fetch_pretrained(str(tmp_path), tmp_path / "pretrained")
