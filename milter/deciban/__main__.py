import sys

from deciban.cli.main import main

sys.exit(main())
