package shell

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/BurntSushi/toml"
)

func TestTheTableIsWellFormed(t *testing.T) {
	var lists map[string][]row
	meta, err := toml.Decode(programsTOML, &lists)
	if err != nil || len(meta.Undecoded()) > 0 {
		t.Fatal(err, meta.Undecoded())
	}
	for name, rows := range lists {
		for _, r := range rows {
			for _, pattern := range []string{r.Action, r.Args, r.Except} {
				if _, err := regexp.Compile(pattern); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
			if r.Programs+r.Git == "" || (name == "destroys") != (r.Why != "") {
				t.Errorf("%s: %+v is incomplete", name, r)
			}
		}
	}
}

func TestReplacingAFileIsVisible(t *testing.T) {
	const removed, written, neither = "[] [f]", "[f] []", "[] []"
	each(t, map[string]string{
		"gzip f": removed, "gzip -9 -S .z f": removed, "bzip2 -v f": removed, "xz -T 0 f": removed, "gunzip f": removed,
		"zstd --rm f": removed, "gzip -S.keep f": removed,

		"gzip -k f": neither, "bzip2 --keep f": neither, "xz -9c f": neither, "gzip -t f": neither, "zstd f": neither,
		"gzip - <f": neither,

		"mv x f": written, "mv -f -- x f": written, "git mv x f": written, "mv --target-directory=. d/f": written,
		"truncate -s 0 f": written, "truncate --size 0 f": written, "truncate -cs0 f": written, "truncate -s -1 f": written,
		"a | tee f": written, "a | sudo tee -a f": written, "dd if=x of=f bs=1": written, "zstd x -o f": written,
		"uniq -f 1 x f": written, "sed -i.before s/a/b/ f": written, "sed -E -i s/a/b/ f": written,
	}, func(s *Script) any { return fmt.Sprint(s.Writes, s.Removes) })
}

func TestEnding(t *testing.T) {
	for result, want := range map[Result]string{
		{Exit: 3}: "ended with exit status 3", {Exit: 137, TimedOut: true}: "timed out and was stopped",
	} {
		if got := result.Ending(); got != want {
			t.Errorf("%+v: got %q", result, got)
		}
	}
}

func BenchmarkDecodingTheTable(b *testing.B) {
	for b.Loop() {
		var lists map[string][]row
		if _, err := toml.Decode(programsTOML, &lists); err != nil {
			b.Fatal(err)
		}
	}
}

func TestASubstitutionNamesNoFile(t *testing.T) {
	each(t, map[string]string{"rm $(ls) \"a$(pwd)\" `ls` $(<f) $()": "[]"}, func(s *Script) any { return s.Removes })
}
