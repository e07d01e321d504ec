#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing, and what $PYTHON lacks for building a module.
set -euo pipefail

wanted=("$@")
"$PYTHON" -c 'import ensurepip' 2>/dev/null || wanted+=(python3-venv)
[ -f "$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)/Python.h" ] || wanted+=(python3-dev)

if ! command -v apt-get >/dev/null; then
  echo "This system has no apt-get. If the build fails, install its equivalents of: ${wanted[*]}" >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=()
[ "$(id -u)" -eq 0 ] || as_root=(sudo)
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
