#!/usr/bin/env bash
# Writes the manual page from the command's own --help. Takes the command and the page's path.
set -euo pipefail
waitlab=$1

verbatim() {
  echo .nf
  sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/^[.']/\\\\\&&/"
  echo .fi
}

{
  cat <<ROFF
.TH WAITLAB 1 "" "$("$waitlab" --version)"
.SH NAME
waitlab \- a simulation and fuzzing test-bed for PostgreSQL wait-event tracing
.SH DESCRIPTION
ROFF
  "$waitlab" --help | verbatim
  for command in $("$waitlab" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\) .*/\1/p'); do
    echo ".SH WAITLAB ${command^^}"
    "$waitlab" "$command" --help | verbatim
  done
  cat <<'ROFF'
.SH FILES
Under the installation's prefix, \fIshare/waitlab/corpus\fR has example scenarios and
\fIshare/doc/waitlab\fR has the manual.
ROFF
} >"$2.new"
mv "$2.new" "$2"
