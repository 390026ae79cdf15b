"""`lgrp bench`: our speed beside the alternatives and the hardware's limit. See docs/speed.md."""
