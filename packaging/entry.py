"""What the frozen programs run."""

import sys

from opencode_tray.tray.cli import main

sys.exit(main())
