from vocabsmith.cli import main

raise SystemExit(main())
