from stages.common import run
from stages.phase import run_phase


def main(task: str) -> None:
    """Train on the memory, against the model from before TASK."""
    run_phase("distill", task)


if __name__ == "__main__":
    run(main)
