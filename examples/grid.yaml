# Four runs on the demo corpus: lgrp sweep examples/grid.yaml
memory_size: [5, 10]
order: [0, 1]
