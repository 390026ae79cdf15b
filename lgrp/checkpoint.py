"""A method's state as a folder of safetensors and JSON.

    state.json            the method's name, its relations, and how many layers are frozen
    memory.jsonl          the stored sentences
    weights.safetensors   the tensors that train; frozen ones stay with the pretrained encoder
    buffers.safetensors   prototypes, and what else the method computed

Equal states give equal bytes, so DVC stores once what a phase left alone.
"""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor

from lgrp.data.instance import Relation, read_instances, write_instances
from lgrp.files import read_json, staged, write_json
from lgrp.methods import method_class, method_name
from lgrp.methods.base import Method
from lgrp.model.encoder import Encoder


def _tensor_files(method: Method, with_trunk: bool) -> dict[str, dict[str, Tensor]]:
    return {
        "weights.safetensors": {
            name: parameter
            for name, parameter in method.named_parameters()
            if parameter.requires_grad and (with_trunk or not name.startswith("encoder.trunk."))
        },
        "buffers.safetensors": {
            name: buffer
            for name, buffer in method.named_buffers()
            if not name.startswith("encoder.")
        },
    }


def save(method: Method, folder: Path, with_trunk: bool = True, after: Path | None = None) -> None:
    """A model folder holds the whole trained trunk elsewhere, so its state leaves that out.

    A file that is the same as in the checkpoint `after` is linked to it, not written again.
    """
    with staged(folder) as draft:
        relations = [asdict(relation) for relation in method.relations]
        state = {"method": method_name(method), "with_trunk": with_trunk, "relations": relations}
        state["frozen_layers"] = method.encoder.frozen_layers
        write_json(draft / "state.json", state)
        write_instances(draft / "memory.jsonl", method.memory)
        for file, tensors in _tensor_files(method, with_trunk).items():
            tensors = {name: t.detach().cpu().contiguous() for name, t in tensors.items()}
            if after and _holds(after / file, tensors):
                with suppress(OSError):  # not every file system has links
                    (draft / file).hardlink_to(after / file)
            if not (draft / file).exists():
                save_file(tensors, draft / file)


def _holds(file: Path, tensors: dict[str, Tensor]) -> bool:
    held = load_file(file)
    return held.keys() == tensors.keys() and all(
        t.dtype == held[name].dtype and t.equal(held[name]) for name, t in tensors.items()
    )


def load(folder: Path, encoder: Encoder) -> Method:
    """`encoder` is newly opened, and has the frozen tensors that the state leaves out."""
    state = read_json(folder / "state.json")
    method = method_class(state["method"]).new(encoder, 0, state.get("frozen_layers", 0))
    method.relations = [Relation(**relation) for relation in state["relations"]]
    method.memory = read_instances(folder / "memory.jsonl")
    for file, tensors in _tensor_files(method, state["with_trunk"]).items():
        stored = load_file(folder / file)
        for name, tensor in tensors.items():
            # Not `load_state_dict`: shapes grow with the relations.
            tensor.data = stored[name].to(tensor.device, copy=True)
    return method
