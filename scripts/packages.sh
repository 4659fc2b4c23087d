#!/usr/bin/env bash
# Installs the Debian packages of the named groups, if any are missing. With --check, or where it
# cannot install, it names them.
set -euo pipefail

declare -A groups=(
  [build]="g++ cmake ninja-build jq libabsl-dev libboost-context-dev libcli11-dev
           nlohmann-json3-dev zlib1g-dev libpq-dev libdw-dev libgmock-dev libgtest-dev librapidcheck-dev"
  [test]="git file dpkg-dev chromium chromium-driver python3-selenium postgresql-15
          postgresql-server-dev-15 postgresql-15-pg-wait-sampling"
  [clang]="clang libclang-rt-14-dev llvm zip"
  [lint]="clang-format clang-tidy shellcheck flake8 mypy"
  [bench]="libbenchmark-dev relacy-dev mawk time"
)

only_check=false
if [[ $1 == --check ]]; then
  only_check=true
  shift
fi

missing=()
for group in "$@"; do
  for package in ${groups[$group]}; do
    status=$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null || true)
    [[ $status == installed ]] || missing+=("$package")
  done
done
[[ ${#missing[@]} -gt 0 ]] || exit 0

# The libraries may have come from somewhere else, so the build gets its chance.
if $only_check || ! command -v apt-get >/dev/null; then
  echo "If the build fails, install these Debian packages or their equivalents: ${missing[*]}" >&2
  exit 0
fi

as_root=(env DEBIAN_FRONTEND=noninteractive)
[[ $EUID == 0 ]] || as_root=(sudo "${as_root[@]}")
echo "Installing ${missing[*]}" >&2
if ! { "${as_root[@]}" apt-get update -qq &&
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null; }; then
  echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
  exit 1
fi
