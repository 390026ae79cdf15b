"""On PYTHONPATH, this notes the files that each stage reads, its slow imports and hosts."""

import atexit
import gc
import json
import os
import sys

gc.set_threshold(100_000)  # the tests start hundreds of processes, which mostly import

if len(sys.orig_argv) > 2 and sys.orig_argv[2].startswith("stages."):
    opened, hosts = set(), set()

    def note(event, arguments):
        if event == "open" and isinstance(arguments[0], str) and arguments[1] == "r":
            opened.add(arguments[0])
        elif event == "socket.getaddrinfo":
            hosts.add(str(arguments[0]))
        elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
            hosts.add(arguments[1][0])

    @atexit.register
    def write():
        ours = [m for name, m in sys.modules.items() if name.split(".")[0] in ("lgrp", "stages")]
        files = opened | {module.__file__ for module in ours} | {sys.argv[0]}
        stage = "@".join(sys.orig_argv[2:]).removeprefix("stages.")
        with open(os.environ["STAGE_TRACE"], "a") as trace:  # noqa: PTH123
            slow = {"torch", "torch._dynamo", "sklearn", "transformers", "mlflow"} & {*sys.modules}
            found = {"stage": stage, "files": [*files], "slow": [*slow], "hosts": [*hosts]}
            print(json.dumps(found), file=trace)

    sys.addaudithook(note)
