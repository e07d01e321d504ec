#!/usr/bin/env bash
# Installs a wheel in a new environment and, away from the checkout, checks that it stands alone, its size, and the demo.
set -euo pipefail

limit_mb=35
wheel=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
python -m venv env
env/bin/pip install -q "$wheel"
packages=$(env/bin/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')

if ldd "$packages"/sampan/_C.*.so | grep -E 'libhwy|libfmt|libgomp|not found' | grep -v sampan.libs; then
  echo "The wheel needs the libraries above from the system." >&2
  exit 1
fi

size_kb=$(du -sck "$packages"/sampan* "$packages"/tqdm* | tail -n 1 | cut -f 1)
echo "Wheel: $(du -k "$wheel" | cut -f 1) kB. Installed, with tqdm and without NumPy: $size_kb kB, of $limit_mb MB allowed."
[ "$size_kb" -lt $((limit_mb * 1000)) ]

env/bin/sampan info
env/bin/sampan demo
