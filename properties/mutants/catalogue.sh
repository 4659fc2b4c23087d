# shellcheck shell=bash
# Reads the *.mutants files, whose format is in docs/mutants.md. Source it from the checkout's root.

mutant_files=(properties/mutants/*.mutants)

mutant_names() { sed -n 's/^mutant //p' "${mutant_files[@]}"; }

# The lines of mutant $1.
mutant_lines() {
  awk -v name="$1" '$1 == "mutant" { inside = $2 == name; next } inside' "${mutant_files[@]}"
}

# The argument that mutant $1 cannot be killed, if it has one.
mutant_excuse() { mutant_lines "$1" | sed -n 's/^survives //p' | paste -sd ' '; }

# In file $1, replaces $2, which must occur exactly once, with $3.
replace_once() {
  local text
  text=$(<"$1")
  [[ $text == *"$2"* && ${text#*"$2"} != *"$2"* ]] || return 1
  printf '%s\n' "${text/"$2"/"$3"}" >"$1"
}

# Writes the files that mutant $1 edits under folder $2, which then goes first on the include path.
apply_mutant() {
  local line file='' old='' new='' edit_count=0
  while IFS= read -r line; do
    if [[ -n $old && $line != '+ '* && ($line != '- '* || -n $new) ]]; then
      if ! replace_once "$2/$file" "${old#$'\n'}" "${new#$'\n'}"; then
        echo "$1 no longer applies: $file must contain exactly once:$old" >&2
        return 1
      fi
      old='' new='' edit_count=$((edit_count + 1))
    fi
    case $line in
      'in '*) file=${line#in } && install -D -m 644 "$file" "$2/$file" || return 1 ;;
      '- '*) old+=$'\n'${line#- } ;;
      '+ '*) new+=$'\n'${line#+ } ;;
      'survives '* | '#'* | '') ;;
      *) echo "$1 has a line of no known kind: $line" >&2 && return 1 ;;
    esac
  done < <(mutant_lines "$1" && echo)
  ((edit_count > 0)) || { echo "there is no mutant named $1, or it edits nothing" >&2 && return 1; }
}
