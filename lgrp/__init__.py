"""Continual relation extraction with label-guided relation prototypes (LGRP)."""
