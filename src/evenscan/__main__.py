import sys

from evenscan.cli import main

sys.exit(main())
