from pathlib import Path

from lgrp.files import digest, write_json
from stages.common import SOURCE, definition, run


def main() -> None:
    """Write a digest of the source that training reads, for its stages to depend on."""
    paths = definition("source")["deps"]
    write_json(SOURCE, {path: digest(Path(path), pattern="*.py") for path in paths})


if __name__ == "__main__":
    run(main)
