"""Runs the report as `python -m tenon.report`."""

from tenon.report.cli import main

raise SystemExit(main())
