package astgrep_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ruleagent/agent/internal/astgrep"
	"ruleagent/rules/check"
)

func describe(r check.Result) string {
	var found []string
	for _, v := range append(r.Violations, r.Waivers...) {
		found = append(found, fmt.Sprintf("%s:%d %s", v.Path, v.Line, v.Message))
	}
	for _, v := range r.NotRun {
		found = append(found, v.Path+" not run: "+v.Message)
	}
	return strings.Join(found, "; ")
}

func change(path, before, after string) check.Change {
	c := check.Change{Path: path}
	if before != "" {
		c.Old = []byte(before)
	}
	if after != "" {
		c.New = []byte(after)
	}
	return c
}

func TestForbidCodeFindsCodeInEveryLanguage(t *testing.T) {
	k := checker(t)
	for _, tt := range []struct{ extension, pattern, code string }{
		{"go", "fmt.Println($$$)", "package a\nfunc f() { fmt.Println(1) } // fmt.Println(2)"},
		{"go", "time.Now().Add($A)", "package a\nvar a, b = time.Now().Add(1), `time.Now().Add(2)`"},
		{"go", "panic($A)", "package a\nfunc f() { panic(1) }"},
		{"go", "go $F($$$)", "package a\nfunc f() { go f() }"},
		{"py", "print($$$)", "# print(1)\nprint('print(2)')"},
		{"ts", "$A as any", "// a as any\nf(a as any)"},
		{"tsx", "<img $$$ />", "\nconst a = <img src='a' />"},
		{"mjs", "console.log($$$)", "// ast-grep-ignore\nconsole.log(\n1)"},
		{"cs", "Console.WriteLine($$$)", "class A {\nvoid F() { Console.WriteLine(1); } }"},
		{"java", "System.out.println($$$)", "class A {\nvoid f() { System.out.println(1); } }"},
		{"rs", "$A.unwrap()", "\nfn f() { a.unwrap(); }"},
		{"sh", "eval $A", "# eval a\neval a"},
		{"c", "gets($$$)", "\nvoid f() { char *a = gets(b); }"},
		{"cc", "std::exit($A)", "\nvoid f() { std::exit(1); }"},
		{"dart", "print($$$)", "\nvoid f() { print(1); }"},
		{"ex", "IO.inspect($$$)", "\nIO.inspect(1)"},
		{"hs", "unsafePerformIO $A", "\na = unsafePerformIO b"},
		{"kt", "println($$$)", "\nfun f() { println(1) }"},
		{"lua", "print($$$)", "\nprint(1)"},
		{"php", "var_dump($$$)", "<?php\nvar_dump(1);"},
		{"rb", "binding.pry", "\nbinding.pry"},
		{"scala", "println($$$)", "\nobject A { println(1) }"},
		{"sol", "tx.origin", "\ncontract A { function f() public { a = tx.origin; } }"},
		{"swift", "print($$$)", "\nprint(1)"},
		{"zig", "std.debug.print($$$)", "\nfn f() void { std.debug.print(a, b); }"},
		{"css", "color: red;", "\na { color: red; }"},
		{"tf", "acl = \"public\"", "a {\nacl = \"public\"\n}"},
		{"html", "<font>$$$</font>", "\n<font>a</font>"},
		{"json", "\"latest\"", "\n{\"a\": \"latest\"}"},
		{"md", "# $A", "\n# a\n"},
		{"nix", "builtins.trace $A", "\nbuiltins.trace a"},
		{"yaml", "privileged: true", "a:\n  privileged: true"},
	} {
		r := judge(k, parse(t, "forbid-code `"+tt.pattern+"` in `*."+tt.extension+"`"), change("a."+tt.extension, "", tt.code))
		if len(r.Violations) != 1 || r.Violations[0].Line != 2 {
			t.Errorf("%s in %s: %s", tt.pattern, tt.extension, describe(r))
		}
	}
}

func TestOnlyWhatAChangeMakesWorseCounts(t *testing.T) {
	k := checker(t)
	const lines, nesting, names = "limit `function-lines 2`", "limit `nesting 1`", "name `variable snake_case`"
	const long = "def f():\n  one(1)\n  two(2)\n  three(3)\n"
	const deep = "def f():\n  if a:\n    if b:\n      c()\n"
	const bad = "def f():\n  badName = 1\n"
	const tooLong = " lines, and the limit is 2"
	for _, tt := range []struct{ name, check, before, after, want string }{
		{"a new long function", lines, "", long, "a.py:1 f has 4" + tooLong},
		{"edited", lines, long, "def f():\n  a()\n  b()\n  c()\n", ""},
		{"shrunk", lines, long + "  four()\n", long, ""},
		{"grown", lines, long, long + "  four()\n", "a.py:1 f has 5" + tooLong},
		{"moved", lines, long, "def g(): pass\n" + long, ""},
		{"renamed", lines, long, strings.Replace(long, "f()", "g()", 1), ""},
		{"copied", lines, long, strings.Replace(long, "f()", "g()", 1) + long, "a.py:1 g has 4" + tooLong},
		{"replaced by another", lines, long, "def g():\n  a()\n  b()\n", "a.py:1 g has 3" + tooLong},
		{"waived", lines, "", strings.Replace(long, ":", ": # agent:allow a table", 1), "a.py:1 waived: a table"},
		{"waived above", lines, "", "# agent:allow a table\n@cache\n" + long, "a.py:3 waived: a table"},
		{"not by another line's waiver", lines, "", "a = 1 # agent:allow b\n" + long, "a.py:2 f has 4" + tooLong},
		{"its waiver removed", lines, "# agent:allow a table\n" + long, long, "a.py:1 f has 4" + tooLong},
		{"a parameter added", "limit `parameters 1`", "def f(a, b): 1", "def f(a, b, c): 1", "a.py:1 f has 3 parameters, and the limit is 1"},
		{"deep code edited", nesting, deep, strings.Replace(deep, "if b", "while d", 1), ""},
		{"edited at several depths", nesting, deep + "      if d: e()\n    if g: h()\n", deep + "      if d: i()\n    if g: h()\n", ""},
		{"deepened", nesting, deep, deep + "      if d: e()\n", "a.py:5 this code has 3 levels of nesting, and the limit is 1"},
		{"an old name used again", names, bad, bad + "def g():\n  badName = 2\n", ""},
		{"a new name", names, bad, bad + "  worseName = 2\n", "a.py:3 the variable name worseName is not snake_case"},
		{"two on one line", names, "def f():\n  aB, cD = 1", "def f():\n  cD, aB = 2", ""},
		{"an old signature changed", "doc `public`", "def f(): 1", "def f(a): 2", ""},
		{"documentation removed", "doc `public`", "def f(): 'Doc.'", "def f(): 1", "a.py:1 f has no documentation comment"},
		{"an old match reformatted", "forbid-code `print($$$)`", "print(1, 2)", "if a:\n  print(\n    1,\n    2,\n  )", ""},
		{"a second match", "forbid-code `print($$$)`", "print(1)", "print(2)\nprint(1)", "a.py:1 `print($$$)` is forbidden: print(2)"},
		{"a match waived", "forbid-code `print($$$)`", "", "print(1) # agent:allow usage", "a.py:1 waived: usage"},
		{"an error in the change", lines, "", long + "a = = 1 2\n", "a.py not run: ast-grep cannot parse line 5 as python"},
		{"a missing token", lines, long, long + "def g(:\n  pass\n", "a.py not run: ast-grep cannot parse line 5 as python"},
		{"an error elsewhere", lines, "a = = 1\n", "a = = 1\n" + long, "a.py:2 f has 4" + tooLong},
		{"bytes that are not UTF-8", lines, "", "# caf\xe9\n" + long, "a.py:2 f has 4" + tooLong},
		{"minified", lines, "", strings.Repeat("a;", 20_000), "a.py not run: it is over 2 MiB, or has a line over 20000 bytes"},
	} {
		if got := describe(judge(k, parse(t, tt.check), change("a.py", tt.before, tt.after))); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
	if got := describe(judge(k, parse(t, lines), change("a.py", "", long), change("b.py", long, ""))); got != "" {
		t.Errorf("moved to another file: %s", got)
	}
	got := describe(judge(k, parse(t, lines), change("a.py", "", long), change("b.py", long, long+"b = 1\n")))
	if got != "a.py:1 f has 4"+tooLong {
		t.Errorf("copied to another file: %s", got)
	}
}

func TestWhatCannotBeJudgedIsNotRunAndSpoilsNothingElse(t *testing.T) {
	k := checker(t)
	r := judge(k, parse(t, "forbid-code `a; b` in `*.py`", "doc `public`", "doc `public` in `*.txt`"),
		change("a.py", "", "def f(): 1"), change("a.rb", "", "def f; end"), change("a.vue", "", "<a/>"),
		change("README.md", "", "# a"), change("a.json", "", "{}"), change("LICENSE", "", "a"), change("a.txt", "", "a"))
	const unknown = " not run: this check does not know the file's language; narrow it with `in`"
	want := "a.py:1 f has no documentation comment; a.py not run: ast-grep failed (exit status 8): " +
		"Multiple AST nodes are detected. Please check the pattern source `a; b`.; a.rb" + unknown + "; a.vue" + unknown + "; a.txt" + unknown
	if got := describe(r); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestWithoutTheProgramACheckIsNotRun(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := astgrep.Find(); err == nil || !strings.Contains(err.Error(), "ast-grep-cli") {
		t.Errorf("Find: %v", err)
	}
	for _, k := range []check.Checker{{}, astgrep.Checker(t.Context())} {
		got := describe(judge(k, parse(t, "doc `public`"), change("a.py", "", "def f(): 1")))
		if got != "a.py not run: "+check.ErrNoAstGrep.Error() {
			t.Error(got)
		}
		if _, err := k.Example(parse(t, "doc `public`")[0], "def f(): 1"); err == nil {
			t.Error("an example ran")
		}
	}
}

func TestTheProgramStartsOnceOrNotAtAll(t *testing.T) {
	k, starts := checker(t), 0
	counted := check.Checker{AstGrep: func(dir string, args ...string) ([]byte, error) {
		starts++
		return k.AstGrep(dir, args...)
	}}
	checks := parse(t, "doc `public`", "limit `nesting 1`", "forbid-code `f()`", "limit `file-lines 9`")
	judge(counted, checks, change("README.md", "a", "b"))
	var changes []check.Change
	for i := range 40 {
		changes = append(changes, change(fmt.Sprint(i, ".py"), "a = 1", "f()"), change(fmt.Sprint(i, ".ts"), "a = 1", "f()"))
	}
	if found := judge(counted, checks, changes...).Violations; starts != 1 || len(found) != 80 {
		t.Errorf("%d starts, %d violations", starts, len(found))
	}
}

func TestNoConfigurationOrIgnoreFileNearbyIsRead(t *testing.T) {
	k, dir := checker(t), t.TempDir()
	for name, text := range map[string]string{"sgconfig.yml": "not: [valid", ".ignore": "*", ".gitignore": "*", ".git/HEAD": ""} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	t.Setenv("TMPDIR", dir)
	if r := judge(k, parse(t, "doc `public`"), change("a.py", "", "def f(): 1")); len(r.Violations) != 1 {
		t.Error(describe(r))
	}
	if left, _ := filepath.Glob("agent-*"); len(left) > 0 {
		t.Errorf("left behind: %s", left)
	}
}

func TestExamplesAreParsedInTheLanguageThatTheCheckCovers(t *testing.T) {
	k := checker(t)
	for _, tt := range []struct{ check, passes, trips string }{
		{"forbid-code `console.log($$$)` in `src/**/*.{ts,tsx}`", "// console.log(1)", "console.log(1)"},
		{"doc `interface-method` in `**/*.cs`", "interface I {\n/// Doc.\nvoid F(); }", "interface I { void F(); }"},
		{"limit `parameters 1` in `src/**`", "def f(a): pass", "def f(a, b): pass"},
		{"name `variable camelCase`", "func f() { aB := 1 }", "func f() { a_b := 1 }"},
	} {
		for example, want := range map[string]bool{tt.passes: false, tt.trips: true} {
			if got, err := k.Example(parse(t, tt.check)[0], example); got != want || err != nil {
				t.Errorf("%s on %q: %v, %v", tt.check, example, got, err)
			}
		}
	}
}
