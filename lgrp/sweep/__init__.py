"""`lgrp sweep`: a grid of settings, each run as a DVC experiment. See docs/sweeps.md."""
