"""`python -m llamake`."""

from llamake.cli import main

raise SystemExit(main())
