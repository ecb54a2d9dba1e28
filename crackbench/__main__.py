import sys

from crackbench.cli.main import main

sys.exit(main())
