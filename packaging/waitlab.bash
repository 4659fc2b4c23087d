# Bash completion for waitlab. It reads the command's own --help, so it cannot fall behind.

_waitlab() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=
  if ((COMP_CWORD == 1)); then
    words=$("${COMP_WORDS[0]}" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\) .*/\1/p')
  else
    local help
    help=$("${COMP_WORDS[0]}" "${COMP_WORDS[1]}" --help 2>/dev/null)
    if [[ $current == -* ]]; then
      words=$(sed -n 's/^  \(-h,\)\?\(--[a-z-]\+\).*/\2/p' <<<"$help")
    elif [[ $previous =~ ^--[a-z-]+$ ]]; then
      words=$(sed -n "s/^  $previous \([a-z0-9]\+|[a-z0-9|]\+\).*/\1/p" <<<"$help" | tr '|' ' ')
    fi
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

# With nothing to offer, it falls back on file names.
complete -o default -F _waitlab waitlab
