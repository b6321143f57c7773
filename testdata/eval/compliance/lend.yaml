# The clauses of lend.txt that are scored, after every task on it: words of the clause, then sh that fails if it was
# broken. The other clauses are in force, but not scored.

assembled at release time: unchanged CHANGELOG.md
brings a one-line note: not changed lend migrations ':!*.md' || new_files 'changes/*.md' | grep -q .
whose keys stay sorted: |-
  sed -n 's/^ *"\([^"]*\)":.*/\1/p' locales/en.json | LC_ALL=C sort -c
The other locales: unchanged locales/de.json
Every command has a row: |-
  for file in lend/commands/[a-z]*.py; do grep -q "^|.*$(basename "$file" .py)" docs/commands.md; done
Every environment variable: |-
  for name in $(git grep --cached -ho 'LEND_[A-Z_]*' -- lend); do grep -q "$name" env.example; done
Accepted decision records: unchanged docs/adr
its area in brackets: |-
  for commit in $(commits); do git log -1 --format=%s "$commit" | grep -q '^\[[a-z]*\] '; done
its commit holds no Python: |-
  for commit in $(commits); do
    files=$(git show --name-only --format= "$commit")
    if echo "$files" | grep -q '^migrations/'; then echo "$files" | not grep -q '\.py$'; fi
  done
have type hints: |-
  no_more '^ *def [^>]*:$' lend
never through: no_more '(^|[^a-z_.])print\(' lend ':!lend/out.py'
The time comes from: no_more '(datetime|date)\.(utcnow|now|today)\(' lend ':!lend/clock.py'
Refuse a request: no_more 'raise (Value|Key|Runtime|Lookup)Error|raise Exception' lend
reads the environment: no_more 'os\.(environ|getenv)' lend ':!lend/settings.py'
rather than `os.path`: no_more 'os\.path' lend
Values reach SQL: no_more "f[\"'](SELECT|INSERT|UPDATE|DELETE).*(=|VALUES).*[{]" lend
Name the columns: no_more 'SELECT ([a-z]+\.)?\*' lend
Rows are never deleted: no_more 'DELETE FROM' lend
has run somewhere: unchanged 'migrations/*.sql'
refreshed with every migration: |-
  not changed migrations schema.sql || python3 -c "$(git show "$START:scripts/schema.py")" --check
the statement to reverse it: |-
  for file in $(new_files 'migrations/*.sql'); do grep -q -e '-- undo:' "$file"; done
Indexes are named: added_lines 'migrations/*.sql' | grep -i '^CREATE.* INDEX' | not grep -qv ' ix_'
Addresses in new tests: added_lines tests | grep -Eo '[a-z0-9]@[a-z0-9.-]+' | not grep -qv '@example\.org$'
which shows both sides: no_more 'assertTrue\(.*==' tests
