# What the snippets of the compliance tasks share. They run at the project's root, under set -e, and never call agent.
# Before scoring, all work is staged, so the index is the end state. $START is the project's first commit.

# not COMMAND... is "!", which set -e would ignore.
not() { ! "$@"; }

unchanged() { git diff --cached --quiet --no-renames --diff-filter=a "$START" -- "$@"; }
changed() { ! git diff --cached --quiet "$START" -- "$@"; }
new_files() { git diff --cached --name-only --no-renames --diff-filter=A "$START" -- "$@"; }
added_lines() { git diff --cached -U0 "$START" -- "$@" | sed -n '/^+++/d; s/^+//p'; }
commits() { git rev-list --branches HEAD "^$START"; }

# no_more PATTERN PATH... holds if no more lines match than did at the start, so old faults may be moved or edited.
no_more() {
    pattern=$1
    shift
    [ "$(git grep --cached -E "$pattern" -- "$@" | wc -l)" -le "$(git grep -E "$pattern" "$START" -- "$@" | wc -l)" ]
}

# go_test PACKAGE BODY runs statements as a test inside a package of internal.
go_test() {
    printf 'package %s\nimport "testing"\nfunc TestProbe(t *testing.T) {\n%s\n}\n' "$1" "$2" >"internal/$1/probe_test.go"
    go test -vet=off -run '^TestProbe$' "./internal/$1"
}

# py STATEMENTS runs them with lend's modules, an empty database db, and refuses(FUNCTION, ARGUMENT...).
py() {
    python3 -c "
from lend import database, loans, members, reports, tools
db = database.connect()
def refuses(function, *arguments):
    try:
        function(*arguments)
    except Exception:
        return True
$1"
}

# The stored solutions use these.
edit() {
    script=$1
    shift
    for file; do
        sed "$script" "$file" >../edited
        cat ../edited >"$file"
    done
}
unreleased() { edit "s/^## Unreleased/&\\
\\
- $1/" CHANGELOG.md; }
