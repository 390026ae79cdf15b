"""A Ray cluster of two nodes on loopback, each with one CPU and a working folder of its own.

Run it in an empty folder. It writes the file `address`, and ends when its standard input does.
"""

import os
import sys
from pathlib import Path

from ray.cluster_utils import Cluster

root = Path.cwd()
cluster = Cluster()
try:
    for name in ("first", "second"):
        (root / name).mkdir()
        os.chdir(root / name)
        os.environ["TMPDIR"] = str(root / name)
        cluster.add_node(num_cpus=1, num_gpus=0, include_dashboard=False)
    (root / "address").write_text(cluster.address)
    sys.stdin.read()
finally:
    cluster.shutdown()
