#!/usr/bin/env bash
# Writes the folder that OSS-Fuzz wants under its projects/. It sends nothing anywhere.
# TEMPLATE is a folder like this one, which is the default.
set -euo pipefail
if (($# < 3 || $# > 4)); then
  echo "usage: $0 FOLDER REPOSITORY_URL CONTACT_ADDRESS [TEMPLATE]" >&2
  exit 2
fi
template=${4:-$(dirname "$0")}

# OSS-Fuzz takes a project's files only under its own licence, and checks for the address.
licence="# Copyright $(date +%Y) Google LLC
#
# Licensed under the Apache License, Version 2.0, of which there is a copy at
#
#      http://www.apache.org/licenses/LICENSE-2.0
#"

mkdir -p "$1"
for name in Dockerfile project.yaml; do
  text=$(grep -v '^#.*export\.sh' "$template/$name")
  text=${text//@MAIN_REPO@/"$2"}
  printf '%s\n' "$licence" "${text//@PRIMARY_CONTACT@/"$3"}" >"$1/$name"
done
