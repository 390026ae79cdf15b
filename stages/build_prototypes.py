from stages.common import run
from stages.phase import run_phase


def main(task: str) -> None:
    """Build a prototype for every relation seen up to TASK."""
    run_phase("build_prototypes", task)


if __name__ == "__main__":
    run(main)
