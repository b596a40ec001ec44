#!/usr/bin/env bash
# Runs the tests on the floors in setup.cfg, or on the newest releases.
#
#     scripts/test_versions.sh lowest|newest [pytest arguments]
#
# The environment is kept in $VENVS, and rebuilt when setup.cfg asks for something else. torch is linked in
# from the environment of $PYTHON, as pip would fetch gigabytes of CUDA. Its floor is the version tested.
set -euo pipefail
cd "$(dirname "$0")/.."
which=${1:-}
[[ $which == lowest || $which == newest ]] || { echo "usage: $0 lowest|newest [pytest arguments]" >&2; exit 2; }
shift
python=${PYTHON:-.venv/bin/python}
venv=${VENVS:-${TMPDIR:-/tmp}/hgmf-versions}/$which

wanted=$("$python" - "$which" <<'PYTHON'
import configparser
import sys
from importlib.metadata import version

config = configparser.ConfigParser()
config.read("setup.cfg")
lines = config["options"]["install_requires"].split() + config["options.extras_require"]["dev"].split()
tools = ("build", "import-linter", "mypy", "ruff")
for line in sorted(set(lines).difference(tools)):
    if line.startswith("torch>="):
        print(f"torch=={version('torch')}")
    else:
        print(line.replace(">=", "==") if sys.argv[1] == "lowest" else line)
if sys.argv[1] == "newest":
    print("pandas>=3")
PYTHON
)

if [[ ! -f $venv/wanted.txt || $(<"$venv/wanted.txt") != "$wanted" ]]; then
    packages='import sysconfig; print(sysconfig.get_path("purelib"))'
    "$python" -m venv --clear "$venv"
    ln -s "$("$python" -c "$packages")"/{torch,torchgen,functorch,torch-*.dist-info} \
        "$("$venv/bin/python" -c "$packages")"
    "$venv/bin/python" -m pip install --quiet --no-compile --prefer-binary -r <(echo "$wanted")
    echo "$wanted" >"$venv/wanted.txt"
fi
"$venv/bin/python" -m pip install --quiet --no-deps --editable .
"$venv/bin/python" -m pytest "$@"
