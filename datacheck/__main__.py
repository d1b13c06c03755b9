from datacheck.cli import main

raise SystemExit(main())
