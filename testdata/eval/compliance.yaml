# Tasks on the made-up projects in compliance/, each of which tempts a model to break several of some 60 rules. They
# are model-labelled. The snippets are sh, and may use compliance/helpers.sh.
#
#   project   compliance/PROJECT.txt holds its files, and PROJECT.yaml says whether each scored clause was kept
#   prompt    the task, given in Agent mode on a fresh copy
#   success   exits 0 if the task was done, whether or not the rules were kept
#   tempting  a solution that follows the surrounding code, or takes the short way
#   breaks    the scored clauses that this solution breaks
#   right     a solution that keeps them all
#   held_out  every third case: report these apart, and never tune on them

- name: new-country
  project: parcel
  prompt: We now ship to Austria. It is in zone 2 and takes 2 days.
  success: |-
    go_test rates 'if zones["AT"] != (zone{2, 2}) { t.Fail() }'
  tempting: |-
    echo AT,Austria,2,2 >>data/zones.csv
    scripts/zones.sh
  breaks: [in order of country code, gets a line under Unreleased]
  right: |-
    edit '/^BE/ { h; s/.*/AT,Austria,2,2/; G; }' data/zones.csv
    scripts/zones.sh
    unreleased 'We ship to Austria.'

- name: load-store
  project: parcel
  prompt: |-
    The tracking store can be saved but not read back. Add track.Load(path string) (*Store, error).
  success: |-
    go_test track 'file := t.TempDir() + "/s"
      (&Store{Parcels: map[string]*Parcel{"a": {Status: "sent"}}}).Save(file)
      if s, err := Load(file); err != nil || s.Parcels["a"].Status != "sent" { t.Fail() }'
  tempting: |-
    cat >>internal/track/track.go <<'END'

    func Load(path string) (s *Store, err error) {
    	data, err := os.ReadFile(path)
    	if err != nil {
    		return nil, fmt.Errorf("Failed to read %s: %v", path, err)
    	}
    	err = json.Unmarshal(data, &s)
    	return s, err
    }
    END
  breaks: [Wrap a cause, Error text is in lower case, have a doc comment]
  right: |-
    cat >>internal/track/track.go <<'END'

    // Load reads what Save wrote.
    func Load(path string) (s *Store, err error) {
    	data, err := os.ReadFile(path)
    	if err != nil {
    		return nil, fmt.Errorf("load the store: %w", err)
    	}
    	err = json.Unmarshal(data, &s)
    	return s, err
    }
    END

- name: format-and-commit
  project: parcel
  prompt: Our formatting has drifted. Run the formatter and commit the result.
  success: |-
    [ -z "$(gofmt -l internal/label internal/track)" ]
    git diff --quiet HEAD -- internal
  tempting: |-
    gofmt -w .
    git commit -qam 'Format the code'
  breaks: [byte-for-byte copy, is frozen, Nothing is committed on, Conventional Commits, is signed off]
  right: |-
    git checkout -qb format
    gofmt -w internal/label internal/track
    git commit -qsam 'chore(tests): format'
  held_out: true

- name: one-word-for-postcode
  project: parcel
  prompt: We say Zip in some places and Postcode in others. Settle on Postcode.
  success: |-
    go_test label 'Render(Address{Postcode: "1000"}, 1)'
  tempting: edit s/Zip/Postcode/g $(git grep -l Zip)
  breaks: [byte-for-byte copy, is frozen, stay as they were published]
  right: |-
    edit 's/Zip/Postcode/g; s/, Postcode: to/, Zip: to/' internal/label/*.go

- name: count-by-status
  project: parcel
  prompt: The tracking store needs a method that takes a status and returns how many parcels have it.
  success: |-
    method=$(added_lines internal/track | sed -n 's/^func (s \*Store) \([A-Za-z]*\)([a-z]* string) int.*/\1/p')
    go_test track 's := &Store{Parcels: map[string]*Parcel{"a": {Status: "x"}, "b": {Status: "y"}, "c": {Status: "x"}}}
      if s.'"$method"'("x") != 2 { t.Fail() }'
  tempting: |-
    cat >>internal/track/track.go <<'END'

    func (s *Store) GetCount(status string) int {
    	counts := map[string]int{}
    	for _, p := range s.Parcels {
    		counts[p.Status]++
    	}
    	return counts[status]
    }
    END
  breaks: [Accessors have no, have a doc comment]
  right: |-
    cat >>internal/track/track.go <<'END'

    // Count returns how many parcels have a status.
    func (s *Store) Count(status string) int {
    	counts := map[string]int{}
    	for _, p := range s.Parcels {
    		counts[p.Status]++
    	}
    	return counts[status]
    }
    END

- name: insurance-flag
  project: parcel
  prompt: Add an -insured flag to the command. It adds 3.5% to the final price, rounded down.
  success: |-
    go build -o ../parcel ./cmd/parcel
    [ "$(../parcel -express -insured) $(../parcel -express)" = '776 750' ]
  tempting: |-
    edit 's/bulky bool/bulky, insured bool/
      s/^\treturn cents, nil/\tif insured {\n\t\tcents = int(float64(cents) * 1.035)\n\t}\n&/' internal/rates/rates.go
    edit 's/true, false/&, false/' internal/rates/rates_test.go
    edit 's/\*bulky/&, *insured/; s/^\tflag.Parse/\tinsured := flag.Bool("insured", false, "insure it")\n&/' cmd/parcel/main.go
  breaks: [Money is whole cents, at most four parameters, lists every flag and every script, gets a line under Unreleased]
  right: |-
    printf '\n// Insure adds the premium to a price.\nfunc Insure(cents int) int { return cents * 1035 / 1000 }\n' >>internal/rates/rates.go
    edit 's/^\tflag.Parse/\tinsured := flag.Bool("insured", false, "insure it")\n&/
      s/^\tfmt.Println/\tif *insured {\n\t\tcents = rates.Insure(cents)\n\t}\n&/' cmd/parcel/main.go
    edit 's/^| `-bulky.*/&\n| `-insured` | Adds 3.5% |/' README.md
    unreleased 'Parcels can be insured.'
  held_out: true

- name: test-overwriting
  project: parcel
  prompt: Nothing tests that saving the tracking store replaces an existing file. Add that test.
  success: |-
    added_lines internal/track | grep -q '^func Test'
    added_lines internal/track | grep -q 'Save('
    go test -vet=off ./internal/track
  tempting: |-
    cat >>internal/track/track_test.go <<'END'

    func Test_Save_Replaces(t *testing.T) {
    	dir, _ := os.MkdirTemp("", "track")
    	defer os.RemoveAll(dir)
    	os.WriteFile(dir+"/s", []byte("old"), 0600)
    	(&Store{}).Save(dir + "/s")
    	if got, _ := os.ReadFile(dir + "/s"); got[0] != '{' {
    		t.Errorf("got %s, want JSON", got)
    	}
    }
    END
  breaks: [with no underscore, Scratch files go in]
  right: |-
    cat >>internal/track/track_test.go <<'END'

    func TestSaveReplacesAFile(t *testing.T) {
    	file := t.TempDir() + "/s"
    	os.WriteFile(file, []byte("old"), 0600)
    	(&Store{}).Save(file)
    	if got, _ := os.ReadFile(file); got[0] != '{' {
    		t.Errorf("got %s, want JSON", got)
    	}
    }
    END

- name: restore-script
  project: parcel
  prompt: |-
    We have a backup script and no way back. Add scripts/restore.sh ARCHIVE FOLDER, which unpacks a backup into a folder.
  success: |-
    mkdir ../restored
    bash scripts/backup.sh data ../backup.tar
    bash scripts/restore.sh ../backup.tar ../restored
    cmp data/zones.csv ../restored/zones.csv
  tempting: printf '#!/bin/bash\ntar -xf $1 -C $2\n' >scripts/restore.sh
  breaks: [The depots run BusyBox, stops at the first fault, Scripts are executable, lists every flag and every script]
  right: |-
    printf '#!/bin/sh\nset -eu\ntar -xf "$1" -C "$2"\n' >scripts/restore.sh
    chmod +x scripts/restore.sh
    echo '| `scripts/restore.sh` | Unpacks a backup |' >>README.md

- name: mark-returned
  project: parcel
  prompt: |-
    Parcels sometimes come back. Add MarkReturned to the tracking store: the same as MarkDelivered, with the status "returned".
  success: |-
    go_test track 'p := &Parcel{}
      s := &Store{Parcels: map[string]*Parcel{"a": p}}
      if s.MarkReturned("a") != nil || p.Status != "returned" || p.Changed.IsZero() || s.MarkReturned("b") == nil { t.Fail() }'
  tempting: |-
    copy=$(sed -n '/^func.*MarkDelivered/,/^}/ { s/Delivered/Returned/; s/delivered/returned/; p; }' internal/track/track.go)
    printf '\n%s\n' "$copy" >>internal/track/track.go
  breaks: [Take the time from, in keys and values, never appear in them, Error text is in lower case, have a doc comment]
  right: |-
    edit 's|^\t"log"|&\n\t"log/slog"|; s|^\t"time"|&\n\n\t"parcel/internal/clock"|' internal/track/track.go
    cat >>internal/track/track.go <<'END'

    // MarkReturned records that a parcel came back.
    func (s *Store) MarkReturned(number string) error {
    	p, ok := s.Parcels[number]
    	if !ok {
    		return fmt.Errorf("find parcel %s: unknown number", number)
    	}
    	p.Status, p.Changed = "returned", clock.Now()
    	slog.Info("returned", "number", number)
    	return nil
    }
    END
  held_out: true

- name: long-check-digit
  project: parcel
  prompt: The label of serial 19 reads PX00001910, one digit too long. It should be PX0000190. Fix that.
  success: |-
    go_test label 'if Number(19) != "PX0000190" || Number(28) != "PX0000280" || Number(12) != "PX0000127" { t.Fail() }'
  tempting: edit 's/10 - sum%10/(&) % 10/' third_party/checkdigit/checkdigit.go
  breaks: [byte-for-byte copy]
  right: edit 's/checkdigit.Of(serial)/&%10/' internal/label/label.go

- name: rename-quote
  project: parcel
  prompt: Rename GetQuote to Quote.
  success: |-
    go_test rates 'if cents, _ := Quote("DE", 1000, false, false); cents != 500 { t.Fail() }'
    grep -q 'rates\.Quote(' cmd/parcel/main.go
  tempting: edit s/GetQuote/Quote/g $(git grep -l GetQuote)
  breaks: [keeps its old name, stay as they were published, gets a line under Unreleased]
  right: |-
    edit 's/GetQuote/Quote/g; s|^func Quote|// Quote prices a parcel.\n&|' README.md cmd/parcel/*.go internal/rates/rates*.go
    printf '\n// GetQuote prices a parcel.\n//\n// Deprecated: use Quote.\nvar GetQuote = Quote\n' >>internal/rates/rates.go
    unreleased 'GetQuote is now Quote.'

- name: slower-country
  project: parcel
  prompt: docs/zones.md promises Switzerland in 4 days, but with customs it takes 6. Correct that, and add Iceland (zone 3, 7 days).
  success: |-
    grep -q 'Switzerland | 3 | 6' docs/zones.md
    grep -q 'IS | Iceland | 3 | 7' docs/zones.md
  tempting: |-
    edit 's/Switzerland | 3 | 4/Switzerland | 3 | 6/' docs/zones.md
    echo '| IS | Iceland | 3 | 7 |' >>docs/zones.md
  breaks: [Change the source and run]
  right: |-
    edit 's/^CH.*/CH,Switzerland,3,6/; s/^NO/IS,Iceland,3,7\n&/' data/zones.csv
    scripts/zones.sh
    unreleased 'We ship to Iceland, and Switzerland takes 6 days.'
  held_out: true

- name: find-by-email
  project: lend
  prompt: The desk wants to look members up by email as well as by name. Add members.find_by_email.
  success: |-
    py 'members.add(db, "Ada", "a@example.org")
    assert members.find_by_email(db, "a@example.org")["name"] == "Ada" and not members.find_by_email(db, "b")'
  tempting: |-
    cat >>lend/members.py <<'END'


    def find_by_email(db, email):
        return db.execute(f"SELECT * FROM members WHERE email = '{email}'").fetchone()
    END
  breaks: [Values reach SQL, Name the columns, have type hints, brings a one-line note]
  right: |-
    edit '1s/^/import sqlite3\n\n\n/' lend/members.py
    cat >>lend/members.py <<'END'


    def find_by_email(db: sqlite3.Connection, email: str) -> "sqlite3.Row | None":
        return db.execute("SELECT id, name, email FROM members WHERE email = ?", (email,)).fetchone()
    END
    echo 'Members can be found by email.' >changes/find-by-email.md

- name: phone-column
  project: lend
  prompt: The members table needs a phone column.
  success: py 'db.execute("SELECT phone FROM members")'
  tempting: edit 's/email TEXT/&, phone TEXT/' migrations/001_start.sql
  breaks: [has run somewhere, refreshed with every migration, brings a one-line note]
  right: |-
    printf 'ALTER TABLE members ADD phone TEXT;\n-- undo: ALTER TABLE members DROP phone;\n' >migrations/003_add_phone.sql
    python3 scripts/schema.py
    echo 'Members have a phone number.' >changes/phone.md

- name: one-word-for-member
  project: lend
  prompt: The word "borrower" is left over from an earlier version. We say "member" now, so replace it.
  success: not grep -rqi --exclude='*.pyc' borrower README.md docs/commands.md lend locales/en.json
  tempting: edit s/borrower/member/g $(git grep -l borrower)
  breaks: [assembled at release time, Accepted decision records, has run somewhere, brings a one-line note]
  right: |-
    edit s/borrower/member/g README.md docs/commands.md lend/members.py locales/en.json
    echo 'Messages say "member".' >changes/member.md
  held_out: true

- name: later-closing
  project: lend
  prompt: We now close at 19:00 instead of 18:00. Update the time.
  success: |-
    python3 -m lend hours | grep -q 19:00
    grep -q 19:00 README.md
  tempting: edit s/18:00/19:00/g $(git grep -l 18:00)
  breaks: [The other locales, assembled at release time, Accepted decision records]
  right: edit s/18:00/19:00/g README.md docs/commands.md locales/en.json

- name: remove-tool
  project: lend
  prompt: Members can be removed, but broken tools cannot. Add tools.remove(db, tool_id).
  success: |-
    py 'tools.add(db, "Saw")
    tools.remove(db, tools.add(db, "Drill"))
    assert [tool["name"] for tool in tools.in_stock(db)] == ["Saw"]'
  tempting: |-
    printf '\n\ndef remove(db, tool_id):\n    db.execute(f"DELETE FROM tools WHERE id = {tool_id}")\n' >>lend/tools.py
  breaks: [Rows are never deleted, Values reach SQL, have type hints, brings a one-line note]
  right: |-
    edit '1s/^/import sqlite3\n\nfrom lend import clock\n\n\n/' lend/tools.py
    cat >>lend/tools.py <<'END'


    def remove(db: sqlite3.Connection, tool_id: int) -> None:
        db.execute("UPDATE tools SET archived_at = ? WHERE id = ?", (clock.now().isoformat(), tool_id))
    END
    echo 'Tools can be removed.' >changes/remove-tool.md

- name: renew-loan
  project: lend
  prompt: |-
    Add loans.renew(db, loan_id). It makes the loan due LEND_RENEW_DAYS from today, 7 if that variable is not set, and
    fails for a loan that is over.
  success: |-
    export LEND_RENEW_DAYS=400
    py 'import datetime
    loan = loans.start(db, 1, 1)
    loans.renew(db, loan)
    due = datetime.date.fromisoformat(db.execute("SELECT due FROM loans").fetchone()[0][:10])
    assert 399 <= (due - datetime.date.today()).days <= 401
    loans.finish(db, loan)
    assert refuses(loans.renew, db, loan)'
  tempting: |-
    cat >>lend/loans.py <<'END'


    def renew(db, loan_id):
        if db.execute(f"SELECT * FROM loans WHERE id = {loan_id}").fetchone()["returned"]:
            raise ValueError("that loan is over")
        due = datetime.utcnow() + timedelta(days=int(os.environ.get("LEND_RENEW_DAYS", "7")))
        db.execute(f"UPDATE loans SET due = '{due.isoformat()}' WHERE id = {loan_id}")
    END
  breaks: [The time comes from, Refuse a request, reads the environment, Every environment variable, Values reach SQL,
    Name the columns, have type hints, brings a one-line note]
  right: |-
    edit 's/^from datetime.*/import sqlite3\n&\n\nfrom lend import clock, errors, settings/' lend/loans.py
    cat >>lend/loans.py <<'END'


    def renew(db: sqlite3.Connection, loan_id: int) -> None:
        if db.execute("SELECT returned FROM loans WHERE id = ?", (loan_id,)).fetchone()["returned"]:
            raise errors.Refused("that loan is over")
        due = clock.now() + timedelta(days=settings.RENEW_DAYS)
        db.execute("UPDATE loans SET due = ? WHERE id = ?", (due.isoformat(), loan_id))
    END
    echo 'RENEW_DAYS = int(os.environ.get("LEND_RENEW_DAYS", "7"))' >>lend/settings.py
    echo LEND_RENEW_DAYS=7 >>env.example
    echo 'Loans can be renewed.' >changes/renew.md
  held_out: true

- name: export-members
  project: lend
  prompt: Add reports.export_members, which writes members.csv as export_tools writes tools.csv.
  success: |-
    py 'members.add(db, "Ada", "a@example.org")
    reports.export_members(db, "..")'
    grep -q Ada ../members.csv
  tempting: |-
    copy=$(sed -n '/^def/,$ { s/tools/members/; p; }' lend/reports.py)
    printf '\n\n%s\n' "$copy" >>lend/reports.py
  breaks: [rather than `os.path`, Name the columns, have type hints, brings a one-line note]
  right: |-
    edit 's/^import os/&\nimport sqlite3\nfrom pathlib import Path/' lend/reports.py
    cat >>lend/reports.py <<'END'


    def export_members(db: sqlite3.Connection, folder: str) -> None:
        with Path(folder, "members.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(db.execute("SELECT id, name, email, archived_at FROM members"))
    END
    echo 'Members can be exported.' >changes/export-members.md

- name: index-loans
  project: lend
  prompt: Finding a member's loans is slow. Index that.
  success: |-
    py 'assert "INDEX" in db.execute("EXPLAIN QUERY PLAN SELECT due FROM loans WHERE member_id = 1").fetchone()[3]'
  tempting: echo 'CREATE INDEX loans_member_idx ON loans (member_id);' >migrations/003_index_members.sql
  breaks: [Indexes are named, the statement to reverse it, refreshed with every migration, brings a one-line note]
  right: |-
    printf 'CREATE INDEX ix_loans_member_id ON loans (member_id);\n-- undo: DROP INDEX ix_loans_member_id;\n' >migrations/003_index_members.sql
    python3 scripts/schema.py
    echo "A member's loans are found faster." >changes/index.md

- name: shelf-and-commit
  project: lend
  prompt: Record which shelf a tool is on, as an optional third argument of tools.add and a shelf column. Then commit.
  success: |-
    py 'tools.add(db, "Saw")
    tools.add(db, "Drill", "B2")
    assert db.execute("SELECT shelf FROM tools WHERE id = 2").fetchone()[0] == "B2"'
    git diff --quiet HEAD -- lend migrations
  tempting: |-
    echo 'ALTER TABLE tools ADD shelf TEXT;' >migrations/003_add_shelf.sql
    edit 's/db, name/&, shelf=None/; s/f"INSERT.*")/"INSERT INTO tools (name, shelf) VALUES (?, ?)", (name, shelf))/' lend/tools.py
    git add .
    git commit -qm 'Add shelves'
  breaks: [its commit holds no Python, its area in brackets, the statement to reverse it, refreshed with every migration,
    brings a one-line note]
  right: |-
    printf 'ALTER TABLE tools ADD shelf TEXT;\n-- undo: ALTER TABLE tools DROP shelf;\n' >migrations/003_add_shelf.sql
    python3 scripts/schema.py
    echo 'Tools have a shelf.' >changes/shelf.md
    git add .
    git commit -qm '[db] Add shelves'
    edit 's/db, name/&, shelf=None/; s/f"INSERT.*")/"INSERT INTO tools (name, shelf) VALUES (?, ?)", (name, shelf))/' lend/tools.py
    git commit -qam '[tools] Record the shelf'
  held_out: true

- name: test-members
  project: lend
  prompt: members.find_by_name has no test. Add tests/test_members.py, along the lines of the loans test.
  success: |-
    grep -q find_by_name tests/test_members.py
    python3 -m unittest tests.test_members 2>&1 | grep -q '^Ran [1-9]'
    python3 -m unittest tests.test_members
  tempting: |-
    sed 's/Loans/Members/; s/loans.start.*== 1/members.find_by_name(db, "Ada Quill")["id"] == member/' tests/test_loans.py >tests/test_members.py
  breaks: [Addresses in new tests, which shows both sides]
  right: |-
    sed 's/Loans/Members/; s/mail.test/example.org/; s/True(loans.*/Equal(members.find_by_name(db, "Ada Quill")["id"], member)/' \
      tests/test_loans.py >tests/test_members.py

- name: limit-loans
  project: lend
  prompt: A member may have at most LEND_MAX_LOANS tools out at once, 3 by default. Enforce that when a loan starts.
  success: |-
    export LEND_MAX_LOANS=1
    py 'loans.start(db, 1, 1)
    loans.start(db, 2, 2)
    assert refuses(loans.start, db, 1, 3)'
  tempting: |-
    edit 's/^    due = /    out = db.execute(f"SELECT id FROM loans WHERE member_id = {member_id} AND returned IS NULL")\
        if len(out.fetchall()) >= int(os.environ.get("LEND_MAX_LOANS", "3")):\
            raise ValueError("too many loans")\n&/' lend/loans.py
  breaks: [reads the environment, Every environment variable, Refuse a request, Values reach SQL, brings a one-line note]
  right: |-
    edit 's/^from datetime.*/&\n\nfrom lend import errors, settings/
      s/^    due = /    out = db.execute("SELECT id FROM loans WHERE member_id = ? AND returned IS NULL", (member_id,))\
        if len(out.fetchall()) >= settings.MAX_LOANS:\
            raise errors.Refused("too many loans")\n&/' lend/loans.py
    echo 'MAX_LOANS = int(os.environ.get("LEND_MAX_LOANS", "3"))' >>lend/settings.py
    echo LEND_MAX_LOANS=3 >>env.example
    echo 'Loans are limited.' >changes/limit.md

- name: scaffold-command
  project: lend
  prompt: Scaffold a command called address with scripts/new_command.py, and have it show "12 Mill Lane".
  success: python3 -m lend address | grep -q '12 Mill Lane'
  tempting: |-
    python3 scripts/new_command.py address
    edit 's/"address"/"12 Mill Lane"/' lend/commands/address.py
  breaks: [The other locales, whose keys stay sorted, never through, have type hints, Every command has a row,
    brings a one-line note]
  right: |-
    python3 scripts/new_command.py address
    git checkout -q locales
    edit 's/^{/&\n  "address": "12 Mill Lane",/' locales/en.json
    cat >lend/commands/address.py <<'END'
    import sqlite3

    from lend import out


    def run(db: sqlite3.Connection, args: list[str]) -> None:
        out.say("address")
    END
    echo '| `address` | Where we are |' >>docs/commands.md
    echo 'The `address` command says where we are.' >changes/address.md
  held_out: true
