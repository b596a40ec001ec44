#!/bin/sh
# Installs the last commit outside the checkout, as a wheel and from its git URL, and runs the main job.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "$root" source
"$root/.venv/bin/python" -m build --wheel --outdir dist source >/dev/null
rm -rf source
"$root/.venv/bin/python" -m venv env
pip="env/bin/python -m pip --quiet --disable-pip-version-check"
$pip install "$(grep '^torch==' "$root/constraints.txt")"
for package in dist/*.whl "git+file://$root"; do
    $pip install -c "$root/constraints.txt" "$package"
    env/bin/hgmf train handwritten --out run --overwrite
    test -s run/report.html
    $pip uninstall --yes hgmf
done
