"""``python -m metabo_r``."""

from metabo_r.cli import main

main()
