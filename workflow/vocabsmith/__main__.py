"""`python -m vocabsmith`, which is the `vocabsmith` command."""

from vocabsmith.cli import main

raise SystemExit(main())
