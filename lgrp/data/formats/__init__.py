"""One reader a format. `lgrp.data.reading` chooses among them."""
