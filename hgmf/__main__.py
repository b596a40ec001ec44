"""``python -m hgmf``, which is also what ``torchrun -m hgmf`` starts."""

import sys

from hgmf.cli import console

if __name__ == "__main__":
    sys.exit(console())
