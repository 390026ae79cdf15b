from stages.common import run
from stages.phase import run_phase


def main(task: str) -> None:
    """Learn the relations of TASK (t1, t2, ...) from its training sentences."""
    run_phase("train", task)


if __name__ == "__main__":
    run(main)
