import sklearn.cluster  # noqa: F401  # here, so that its time counts as starting, not as work

from stages.common import run
from stages.phase import run_phase


def main(task: str) -> None:
    """Choose the sentences of TASK to keep."""
    run_phase("select_memory", task)


if __name__ == "__main__":
    run(main)
