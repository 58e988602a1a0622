"""`python -m wgkernels` is the `wgkernels` command."""

import sys

from wgkernels.cli import main

sys.exit(main())
