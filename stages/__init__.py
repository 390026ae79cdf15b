"""The commands that dvc.yaml runs: each loads, calls the library, and saves."""

import os
import time

STARTED = time.monotonic()  # before the slow imports, which are part of a stage's time

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
