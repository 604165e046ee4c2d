#!/usr/bin/env bash
# Installs a wheel, an sdist and a git URL of HEAD outside the checkout, and runs the demo on each.
# Name up to three Pythons to spread them over versions.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
pythons=("${1:-python3}" "${2:-${1:-python3}}" "${3:-${1:-python3}}")
cd "$(mktemp -d)"
work=$PWD
trap 'rm -rf "$work"' EXIT

git clone -q "$repository" clone
"${pythons[0]}" -m venv builder
builder/bin/pip install -q build
builder/bin/python -m build --outdir dist clone >/dev/null
sources=("file://$(echo "$work"/dist/*.whl)" "file://$(echo "$work"/dist/*.tar.gz)" "git+file://localhost$work/clone")

for n in 0 1 2; do
  "${pythons[n]}" -m venv "venv$n"
  "venv$n/bin/pip" install -q "perigate @ ${sources[n]}"
  if "venv$n/bin/pip" list | grep -iE '^(torch|timm|scikit|scipy|matplotlib|onnx |skl2onnx)'; then
    echo "the device install pulled in a training library" >&2
    exit 1
  fi
  "venv$n/bin/python" -c 'import importlib.util as u; assert not any(map(u.find_spec, ("edge", "training", "models")))'
  "venv$n/bin/pip" install -q "perigate[demo] @ ${sources[n]}"
  "venv$n/bin/perigate" demo | grep -- '->'
  echo "$("venv$n/bin/python" --version), ${sources[n]##*/}: passed"
done
