from lgrp import checkpoint
from lgrp.methods import method_class
from lgrp.methods.base import PHASES
from lgrp.model.encoder import Encoder
from lgrp.model.pretrained import fetch_pretrained
from stages.common import CHECKPOINTS, PRETRAINED, load_settings, run, write_log


def main() -> None:
    """Fetch the pretrained encoder and write the state before the first task."""
    settings = load_settings("prepare_encoder")
    kind = method_class(settings.method)
    fetch_pretrained(settings.encoder, PRETRAINED)
    method = kind.new(Encoder(PRETRAINED), settings.seed, settings.prepare_encoder.frozen_layers)
    method.check(settings)
    checkpoint.save(method, CHECKPOINTS / "t0" / PHASES[-1])
    write_log("prepare_encoder", {})


if __name__ == "__main__":
    run(main)
