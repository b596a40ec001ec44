#!/bin/sh
# Runs the layer's tests against a real torch-scatter, installed in a scratch folder.
#
#     scripts/test_torch_scatter.sh [WHEEL]
#
# Without a wheel it builds one, which needs a C++ compiler and takes minutes.
# PYTHON names the interpreter that has the project installed.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-$root/.venv/bin/python}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$python" -m pip install --quiet --no-deps --no-build-isolation --target "$scratch" "${1:-torch-scatter}"
export PYTHONPATH="$scratch"
# The layer falls back on plain torch if this import fails, which would make the tests prove nothing.
"$python" -c "import torch_scatter; print('torch-scatter', torch_scatter.__version__)"
"$python" -m pytest -q "$root/tests/hgmf/nn/conv"
