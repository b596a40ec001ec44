"""``python -m hgmf``, which is also what ``torchrun -m hgmf`` starts."""

import sys

from hgmf.cli import main

if __name__ == "__main__":
    sys.exit(main())
