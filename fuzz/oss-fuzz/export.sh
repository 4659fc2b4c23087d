#!/usr/bin/env bash
# Writes the folder that OSS-Fuzz wants as projects/waitlab. It sends nothing anywhere.
set -euo pipefail
if (($# != 3)); then
  echo "usage: $0 FOLDER REPOSITORY_URL CONTACT_ADDRESS" >&2
  exit 2
fi

mkdir -p "$1"
for name in Dockerfile project.yaml; do
  text=$(grep -v '^#.*export\.sh' "$(dirname "$0")/$name")
  text=${text//@MAIN_REPO@/"$2"}
  printf '%s\n' "${text//@PRIMARY_CONTACT@/"$3"}" >"$1/$name"
done
