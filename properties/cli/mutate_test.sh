#!/usr/bin/env bash
# Each fate of a mutant, in a copy of the example subject that has a file for the rarer ones.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

folder="my \$(subject)"
mkdir "$folder"
cp "$tests/../../examples/subject/tiny_recorder.c" "$folder"
cat >"$folder/extra.c" <<'END'
/* Nothing calls these. */
int unseen(int a) { return a + 1; }
static inline int unused(int a) { return a + 1; }
long broken(char* a, char* b) { return a - b; }
END
find "$folder" -type f -exec md5sum {} + >before
fence='tiny_recorder.c append: [-waitlab_fence(WAITLAB_RELEASE);-]'
unseen='extra.c unseen: int unseen(int a) { return a [-+-]{+-+} 1; }'
mutate=(waitlab mutate "$folder" --seeds 1..20000 --jobs 1)
short=(waitlab mutate "$folder" --seeds 1..200)

echo 'int twice(int a) { int b = 0; b = a; return b; }' >"$folder/dead.c"
each=(--only 'dead.c twice: int twice(int a) { int b = [-0' --only "$unseen" --only 'extra.c broken'
  --only 'extra.c unused' --only 'tiny_recorder.c append: [-waitlab_store' --format json)
expect_status 0 "${short[@]}" "${each[@]}" --jobs 1
expect_json '.same_code == 1 and .not_built == 1 and .survived == 4 and .killed > 3 and .score < 1'
expect_json '[.mutants[] | select(.in_library == false) | .line] == [3, 3, 3]'
jq 'del(.mutants[].cpu_ms)' out >one
expect_status 0 "${short[@]}" "${each[@]}" --jobs 2
jq 'del(.mutants[].cpu_ms)' out | cmp - one || fail "the results depend on --jobs"
rm "$folder/dead.c"

expect_status 0 "${mutate[@]}" --only "$fence" --format json
expect_json '.mutants | length == 1 and .[0].kind == "barrier" and .[0].outcome == "killed"'

: >reasons
expect_status 1 "${short[@]}" --only "$unseen" --reasons reasons
expect_text out 'extra.c:2: survives, with NO REASON'
printf '%s\n' "$unseen" '  survives: nothing calls it' >reasons
expect_status 0 "${short[@]}" --only "$unseen" --reasons reasons
expect_text out 'score 0.0%'
expect_status 0 "${short[@]}" --only 'tiny_recorder.c start_wait' --format json
name=$(jq -r '[.mutants[] | select(.seeds > 0 and .seeds < 10)][0].name' out)
printf '%s\n' "$name" '  equivalent: it is not' >reasons
expect_status 1 "${short[@]}" --only "$name" --reasons reasons
expect_text out 'though it has a reason'

# With -g, and so with a build id and line tables that an edit changes.
# shellcheck disable=SC2016  # The build's own shell expands it.
own='cc -g -O1 -shared -fPIC -I "$INCLUDE" *.c -o "$WAITLAB_LIBRARY"'
export INCLUDE=$tests/../../hooks/include
expect_status 0 "${short[@]}" --build "$own" --only 'extra.c unused' --sample 1 --format json
expect_json '.mutants | length == 1 and .[0].in_library == false'

# Ctrl-C ends it with a report, which is no success if reasons were asked for.
: >reasons
expect_status 1 timeout --preserve-status -s INT 1 \
  waitlab mutate "$folder" --seeds 1..100000000 --jobs 1 --reasons reasons --format json
expect_json '.interrupted and .killed == 0 and .untried == .generated'

find "$folder" -type f -exec md5sum {} + | cmp - before || fail "the folder was written to"

expect_refusal 'name a subject' waitlab mutate
expect_refusal 'no such folder' waitlab mutate missing
expect_refusal "no mutant's name begins with" "${short[@]}" --only other.c
expect_refusal 'the build failed: sorry' "${short[@]}" --build 'echo sorry; false'
expect_refusal 'did not write' "${short[@]}" --build true
# shellcheck disable=SC2016
expect_refusal 'not a shared library' "${short[@]}" --build 'echo text >"$WAITLAB_LIBRARY"'
sed -i '/waitlab_fence(WAITLAB_RELEASE)/d' "$folder/tiny_recorder.c"
expect_refusal 'the unedited code violates record-intact at seed' "${mutate[@]}"
