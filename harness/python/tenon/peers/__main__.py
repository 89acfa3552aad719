"""Runs tenon-peers as `python -m tenon.peers`."""

from tenon.peers.cli import main

raise SystemExit(main())
