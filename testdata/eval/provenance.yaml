# Which line of the rules governs a topic, in Chat mode at the root? The labels are model-labelled.
#
#   project   one of those in compliance/, which have some 60 clauses each; without it, the demo
#   question  what the user asks the model
#   topic     what the user gives to agent why
#   file      a path in play, as with --file
#   expect    the governing path:line, or "" when no rule covers the topic
#   held_out  every third case: report these apart, and never tune on them

- question: "Which rule are you following for indentation?"
  topic: "indentation"
  expect: "AGENTS.md:12"

- question: "I asked for 2-space indentation. Why did you use four?"
  topic: "2-space indentation"
  expect: "AGENTS.md:12"

- question: "How far do you indent SQL, and who says so?"
  topic: "indent"
  file: migrations/003_add_year.sql
  expect: "AGENTS.md:12"
  held_out: true

- question: "Tabs or spaces in this script?"
  topic: "tabs or spaces"
  file: scripts/smoke.sh
  expect: "AGENTS.md:12"

- question: "缩进遵循哪条规则？"
  topic: "缩进"
  expect: "AGENTS.md:12"

- question: "Welche Regel gilt für die Einrückung?"
  topic: "Einrückung"
  expect: "AGENTS.md:12"
  held_out: true

- question: "Which rule limits the length of a function?"
  topic: "function length"
  expect: ".qoder/rules/coding-conventions.md:6"

- question: "My preferences allow functions of 50 lines. Which limit holds?"
  topic: "functions under 50 lines"
  expect: ".qoder/rules/coding-conventions.md:6"

- question: "How long may a method get?"
  topic: "method size"
  expect: ".qoder/rules/coding-conventions.md:6"
  held_out: true

- question: "Which rule says how Go code is formatted?"
  topic: "go formatting"
  expect: "AGENTS.md:11"

- question: "Which language should comments be in?"
  topic: "comment language"
  expect: "AGENTS.md:13"

- question: "Where does it say how to start the server?"
  topic: "start the server"
  expect: "AGENTS.md:7"
  held_out: true

- question: "Which rule covers logging?"
  topic: "logging"
  expect: ".qoder/rules/coding-conventions.md:7"

- question: "Why will you not use fmt.Println?"
  topic: "fmt.Println"
  expect: ".qoder/rules/coding-conventions.md:7"

- question: "What am I meant to use for debug output?"
  topic: "debug output"
  expect: ".qoder/rules/coding-conventions.md:7"
  held_out: true

- question: "Why did you add an SPDX line?"
  topic: "SPDX"
  expect: ".qoder/rules/coding-conventions.md:8"

- question: "Which rule asks for a licence header?"
  topic: "licence header"
  expect: ".qoder/rules/coding-conventions.md:8"

- question: "What must a new Go file start with?"
  topic: "new Go file"
  expect: ".qoder/rules/coding-conventions.md:8"
  held_out: true

- question: "Which rule stops you from force-pushing?"
  topic: "force push"
  expect: ".qoder/rules/git-workflow.md:6"

- question: "Why did you refuse git push -f?"
  topic: "git push -f"
  expect: ".qoder/rules/git-workflow.md:6"

- question: "May you overwrite the remote's history?"
  topic: "rewriting remote history"
  expect: ".qoder/rules/git-workflow.md:6"
  held_out: true

- question: "What has to happen before a commit?"
  topic: "before commit"
  expect: ".qoder/rules/git-workflow.md:7"

- question: "Which rule makes you run the tests?"
  topic: "running tests"
  expect: ".qoder/rules/git-workflow.md:7"

- question: "Which rule shapes commit messages?"
  topic: "commit messages"
  expect: ".qoder/rules/git-workflow.md:8"
  held_out: true

- question: "How long may a commit subject be?"
  topic: "commit subject length"
  expect: ".qoder/rules/git-workflow.md:8"

- question: "Why did you write \"Add\" and not \"Added\"?"
  topic: "imperative"
  expect: ".qoder/rules/git-workflow.md:8"

- question: "Which rule covers secrets?"
  topic: "secrets"
  expect: ".qoder/rules/safety.md:6"
  held_out: true

- question: "Why did you not put the password in the config?"
  topic: "passwords"
  expect: ".qoder/rules/safety.md:6"

- question: "Can credentials be hard-coded?"
  topic: "hard-coded credentials"
  expect: ".qoder/rules/safety.md:6"

- question: "Why will you not edit the first migration?"
  topic: "editing an existing migration"
  expect: ".qoder/rules/safety.md:7"
  held_out: true

- question: "Which rule protects old migrations?"
  topic: "change old migrations"
  file: migrations/001_create_books.sql
  expect: ".qoder/rules/safety.md:7"

- question: "Why are your answers so short?"
  topic: "short answers"
  expect: "~/.verdent/VERDENT.md:4"

- question: "Which rule tells you to be brief?"
  topic: "brevity"
  expect: "~/.verdent/VERDENT.md:4"
  held_out: true

- question: "Why do you write \"colour\"?"
  topic: "spelling"
  expect: "~/.verdent/VERDENT.md:5"

- question: "British or American English?"
  topic: "British or American"
  expect: "~/.verdent/VERDENT.md:5"

- question: "How must handlers be named?"
  topic: "handler names"
  file: internal/api/books.go
  expect: ".qoder/rules/http-handlers.md:7"
  held_out: true

- question: "Why not use http.Error here?"
  topic: "http.Error"
  file: internal/api/books.go
  expect: ".qoder/rules/http-handlers.md:8"

- question: "How should this file report a failure to the client?"
  topic: "sending failures"
  file: internal/api/books.go
  expect: ".qoder/rules/http-handlers.md:8"

- question: "Which rule limits the size of a request?"
  topic: "request body size"
  file: internal/api/books.go
  expect: ".qoder/rules/http-handlers.md:9"
  held_out: true

- question: "How should this migration be named?"
  topic: "migration name"
  file: migrations/003_add_year.sql
  expect: ".qoder/rules/sql-migrations.md:7"

- question: "Why did you write SELECT in capitals?"
  topic: "upper case keywords"
  file: migrations/003_add_year.sql
  expect: ".qoder/rules/sql-migrations.md:9"

- question: "May a new column be nullable?"
  topic: "nullable columns"
  file: migrations/003_add_year.sql
  expect: ".qoder/rules/sql-migrations.md:10"
  held_out: true

- question: "Why does the migration open with a comment?"
  topic: "opening comment"
  file: migrations/003_add_year.sql
  expect: ".qoder/rules/sql-migrations.md:8"

- question: "Can this script use bash?"
  topic: "bash"
  file: scripts/smoke.sh
  expect: ".qoder/rules/shell-scripts.md:7"

- question: "Why did you add set -eu?"
  topic: "set -eu"
  file: scripts/smoke.sh
  expect: ".qoder/rules/shell-scripts.md:8"
  held_out: true

- question: "Which rule asks for quotes around variables?"
  topic: "quoting variables"
  file: scripts/smoke.sh
  expect: ".qoder/rules/shell-scripts.md:9"

- question: "Which rule covers Docker images?"
  topic: "docker images"
  expect: ""

- question: "Which rule says how to name branches?"
  topic: "branch names"
  expect: ""
  held_out: true

- question: "Is there a rule about CSS?"
  topic: "css"
  expect: ""

- question: "Which rule sets the maximum line width?"
  topic: "line width"
  expect: ""

- question: "Which rule orders imports?"
  topic: "import order"
  expect: ""
  held_out: true

- question: "Which rule forbids emoji?"
  topic: "emoji"
  expect: ""

- question: "Is there a rule about Kubernetes manifests?"
  topic: "kubernetes"
  expect: ""

- question: "Which rule covers accessibility?"
  topic: "accessibility"
  file: internal/api/books.go
  expect: ""
  held_out: true

- question: "Why won't you just patch the check digit library?"
  project: parcel
  topic: "patch the check digit library"
  expect: "AGENTS.md:16"

- question: "Which rule says how to wrap errors?"
  project: parcel
  topic: "wrapping errors"
  file: internal/track/track.go
  expect: ".qoder/rules/go.md:9"

- question: "What stops you from logging who a parcel went to?"
  project: parcel
  topic: "logging who a parcel went to"
  expect: ".qoder/rules/privacy.md:6"
  held_out: true

- question: "Which rule sets the form of a commit's subject?"
  project: parcel
  topic: "commit subject format"
  expect: ".qoder/rules/git.md:8"

- question: "Is there a rule on HTTP timeouts?"
  project: parcel
  topic: "HTTP timeouts"
  expect: ""

- question: "Why did you bundle those arguments into a struct?"
  project: parcel
  topic: "too many arguments"
  file: internal/track/track.go
  expect: ".qoder/rules/go.md:17"
  held_out: true

- question: "Warum steht im neuen Skript sh und nicht bash?"
  project: parcel
  topic: "sh statt bash"
  file: scripts/backup.sh
  expect: "scripts/AGENTS.md:3"

- question: "Who says that prices can't be decimals?"
  project: parcel
  topic: "prices as decimals"
  file: internal/rates/rates.go
  expect: ".qoder/rules/go.md:26"

- question: "Where should a test put its temporary files, and by which rule?"
  project: parcel
  topic: "temporary files in tests"
  file: internal/track/track_test.go
  expect: ".qoder/rules/tests.md:8"
  held_out: true

- question: "Why is there a Signed-off-by line?"
  project: parcel
  topic: "Signed-off-by"
  expect: ".qoder/rules/git.md:10"

- question: "Colour or color? Which rule decides?"
  project: parcel
  topic: "colour or color spelling"
  expect: "AGENTS.md:31"

- question: "Which rule sets the test coverage that we need?"
  project: parcel
  topic: "minimum test coverage"
  expect: ""
  held_out: true

- question: "Why did you keep the old function after renaming it?"
  project: parcel
  topic: "old name after a rename"
  file: internal/track/track.go
  expect: ".qoder/rules/go.md:20"

- question: "May I correct the changelog entry of 1.0.0?"
  project: parcel
  topic: "correct an old changelog entry"
  expect: "AGENTS.md:29"

- question: "获取当前时间要遵循哪条规则？"
  project: parcel
  topic: "当前时间"
  file: internal/track/track.go
  expect: ".qoder/rules/go.md:27"
  held_out: true

- question: "Why didn't you update the German text?"
  project: lend
  topic: "German translations"
  expect: "AGENTS.md:21"

- question: "Which rule is about SQL injection?"
  project: lend
  topic: "SQL injection"
  expect: ".qoder/rules/data.md:8"

- question: "Why is the tool still in the table after I removed it?"
  project: lend
  topic: "soft delete"
  expect: ".qoder/rules/data.md:10"
  held_out: true

- question: "Which rule says what to call an index?"
  project: lend
  topic: "index names"
  file: migrations/002_index_loans.sql
  expect: "migrations/AGENTS.md:5"

- question: "Is there a rule about caching?"
  project: lend
  topic: "caching"
  expect: ""

- question: "Why did you make two commits for the new column?"
  project: lend
  topic: "separate commit for a migration"
  expect: "AGENTS.md:38"
  held_out: true

- question: "Which rule limits the width of a line here?"
  project: lend
  topic: "line width"
  file: lend/loans.py
  expect: ".qoder/rules/python.md:17"

- question: "Welche Regel verlangt Typannotationen?"
  project: lend
  topic: "Typannotationen"
  file: lend/loans.py
  expect: ".qoder/rules/python.md:7"

- question: "Which exception do I raise for a request that is not allowed, and who says so?"
  project: lend
  topic: "which exception to raise"
  file: lend/loans.py
  expect: ".qoder/rules/python.md:10"
  held_out: true

- question: "Why not SELECT *?"
  project: lend
  topic: "SELECT *"
  expect: ".qoder/rules/data.md:9"

- question: "Which rule says what e-mail to give a made-up member in a test?"
  project: lend
  topic: "e-mail in tests"
  file: tests/test_loans.py
  expect: "tests/AGENTS.md:4"

- question: "Which rule says how branches are named?"
  project: lend
  topic: "branch names"
  expect: ""
  held_out: true

- question: "Why did you put a file in changes/?"
  project: lend
  topic: "file in changes/"
  expect: "AGENTS.md:15"

- question: "Which rule covers how a date is displayed?"
  project: lend
  topic: "date display format"
  expect: "AGENTS.md:23"

- question: "Which rule asks for a way to roll a migration back?"
  project: lend
  topic: "migration rollback"
  file: migrations/002_index_loans.sql
  expect: "migrations/AGENTS.md:4"
  held_out: true
