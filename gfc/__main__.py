import sys

from gfc.cli import main

sys.exit(main())
