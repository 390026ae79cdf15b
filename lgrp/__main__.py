from lgrp.cli import main

main()
