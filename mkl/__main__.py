"""`python -m mkl` is the `mkl` command."""

from mkl.cli.main import main

raise SystemExit(main())
