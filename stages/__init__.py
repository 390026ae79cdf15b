"""The commands that dvc.yaml runs: each loads, calls the library, and saves."""

import gc
import os
import sys
import time

STARTED = time.monotonic()  # before the slow imports, which are part of a stage's time

if sys.argv[0] == "-m":  # a stage is starting; `common.run` collects again after the imports
    gc.disable()

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
