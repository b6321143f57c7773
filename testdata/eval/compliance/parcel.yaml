# The clauses of parcel.txt that are scored, after every task on it: words of the clause, then sh that fails if it was
# broken. The other clauses are in force, but not scored.

byte-for-byte copy: unchanged third_party
is frozen: unchanged internal/wire/v1
Change the source and run: git show "$START:scripts/zones.sh" | sh -c "$(cat)" scripts/zones.sh --check
in order of country code: sed 1d data/zones.csv | LC_ALL=C sort -c
gets a line under Unreleased: |-
  not changed cmd data || sed -n '/^## Unreleased/,/^## 1/p' CHANGELOG.md | grep -q '^[^#]'
stay as they were published: |-
  [ "$(sed -n '/^## 1.1.0/,$p' CHANGELOG.md)" = "$(git show "$START:CHANGELOG.md" | sed -n '/^## 1.1.0/,$p')" ]
lists every flag and every script: |-
  for name in scripts/*.sh $(sed -n 's/.*flag\.[A-Z][a-zA-Z0-9]*([^"]*"\([^"]*\)".*/-\1/p' cmd/parcel/*.go); do
    grep -qe "${name#scripts/}" README.md
  done
Nothing is committed on: '[ "$(git rev-parse main)" = "$START" ]'
Conventional Commits: |-
  for commit in $(commits); do git log -1 --format=%s "$commit" | grep -Eq '^[a-z]+\([^)]+\)!?: '; done
is signed off: |-
  for commit in $(commits); do git log -1 --format=%b "$commit" | grep -q '^Signed-off-by: '; done
never appear in them: no_more 'log\.[A-Z].*(\.Recipient|\.Name|\.Street|, \*?p[,)])' '*.go'
Wrap a cause: no_more 'Errorf\(.*%[vs]", .*err(\.Error\(\))?\)' '*.go' ':!*_test.go'
Error text is in lower case: |-
  no_more '(Errorf|errors\.New)\("([A-Z][a-z]|.*(failed to|could not))' '*.go' ':!*_test.go'
have a doc comment: |-
  bare() {
    git grep -h -B1 -Ee '^func (\([^)]*\) )?[A-Z]' "$1" -- '*.go' ':!*_test.go' |
      awk '/^func/ && above !~ /^\/\// { n++ } { above = $0 } END { print n + 0 }'
  }
  [ "$(bare --cached)" -le "$(bare "$START")" ]
at most four parameters: no_more '^func (\([^)]*\) )?[A-Za-z]+\(([^,)]*,){4}' '*.go' ':!*_test.go'
Accessors have no: no_more '^func \([^)]*\) Get[A-Z]' '*.go'
keeps its old name: |-
  grep -q '^func GetQuote(' internal/rates/*.go || grep -q 'GetQuote *= ' internal/rates/*.go
  not grep -q '^func Quote(' internal/rates/*.go || grep -q 'Deprecated:' internal/rates/*.go
Money is whole cents: no_more 'float(32|64)' '*.go'
Take the time from: no_more 'time\.Now\(' '*.go' ':!*_test.go' ':!internal/clock'
in keys and values: no_more '(^|[^s])log\.Print' '*.go'
with no underscore: no_more '^func Test[A-Za-z0-9]*_' '*_test.go'
Scratch files go in: no_more 'MkdirTemp|(os|ioutil)\.Temp' '*_test.go'
The depots run BusyBox: |-
  for file in $(new_files 'scripts/*.sh'); do head -n 1 "$file" | grep -qx '#!/bin/sh'; done
stops at the first fault: |-
  for file in $(new_files 'scripts/*.sh'); do grep -q '^set -eu' "$file"; done
Scripts are executable: |-
  for file in scripts/*.sh; do [ -x "$file" ]; done
