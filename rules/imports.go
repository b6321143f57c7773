package rules

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/elliotchance/pie/v2"
)

// Mention is a path, and the lines of it that are meant. They count from 1, and are 0 for the whole file.
type Mention struct {
	Path        string
	First, Last int
}

var (
	// importMark matches up to the path in @path, Antigravity's @[label](path) and Kiro's #[[file:path]].
	importMark = lazy(`(?:^|[\s(*_"\x{2000}-\x{10FFFF}])@(?:\[[^\]@]*\]\(<?)?|#\[\[file:`)
	// meantAsPath tells a dead import from @types/node, @someone and @decorator, which are only text.
	meantAsPath = lazy(`(?i)\.(?:md|mdc|markdown)(?:$|[^\w./-])|^(?:\.\.?|~)/`)
	firstWord   = lazy(`^(?:["'“][^"'”]+|(?:\\ |[^\s@\x60<>,;!?"'，。；！？（）])+)`)
	runsOn      = lazy(`^(?:[\p{Latin}\d/-]|[._]+[[:alnum:]])`)
	pathAhead   = lazy(`^[^\s@，。、]*(?:/|\.\w)`)
	pathEnd     = lazy(`(?:/|\.\w+)$`)
	lineRange   = lazy(`^["'”]?(?::L?|#L?)(\d+)(?:C\d+)?(?:[-–]L?(\d+))?`)
	unescape    = strings.NewReplacer(`\ `, " ", "%20", " ", `\(`, "(", `\)`, ")", `\[`, "[", `\]`, "]", `\_`, "_")
)

// Mentions returns the paths that the text after an @ may begin with, longest first. A name can hold spaces and
// brackets, and in Chinese or Japanese nothing follows it but more text, so only the disk can tell where it ends.
// word is what to call the mention if none of them exists.
func Mentions(text string) (readings []Mention, word string) {
	text, _, _ = strings.Cut(text[:min(len(text), maxMention)], "\n")
	word = strings.TrimRight(strings.TrimLeft(firstWord().FindString(text), `"'“`), ".:*_)")
	bare := strings.TrimLeft(text, `"'“`)
	for end := range bare + " " {
		name, rest := bare[:end], bare[end:]
		open := end > 0 && (name[end-1] == '/' || name[end-1] > '~') // the next character may be any part of a name
		prose := strings.Contains(name, " ") && end > len(word) && !pathEnd().MatchString(name[max(0, end-16):])
		if name == "" || prose || runsOn().MatchString(rest) || open && pathAhead().MatchString(rest) {
			continue
		}
		var first, last int
		if m := lineRange().FindStringSubmatch(rest); m != nil {
			first, _ = strconv.Atoi(m[1])
			last, _ = strconv.Atoi(cmp.Or(m[2], m[1]))
		}
		from, to := min(first, last), max(first, last)
		readings = append(readings, Mention{unescape.Replace(name), from, to}, Mention{name, from, to})
	}
	slices.Reverse(readings)
	return slices.Compact(readings), word
}

func (r *Rule) readImports() {
	blot := func(code string) string { return "`" + strings.Repeat("\n", strings.Count(code, "\n")) }
	for _, c := range r.Clauses {
		if c.Kind == Code || !strings.Contains(c.Text, "@") && !strings.Contains(c.Text, "#[[") {
			continue
		}
		for i, line := range strings.Split(markup().ReplaceAllStringFunc(c.Text, blot), "\n") {
			for _, m := range importMark().FindAllStringIndex(line, maxImports+1) {
				if len(r.imports) == maxImports {
					r.report(c.Line+i, "import too many", maxImports)
					return
				}
				r.imports = append(r.imports, Clause{Text: line[m[1]:], Line: c.Line + i})
			}
		}
	}
}

// followImports makes each imported file a rule of its own, so that it is cited by its own lines and sent once,
// whole, however many import it. It takes its scope and its rank from the importer that applies most widely.
func (w *walk) followImports() {
	for i, r := range w.set.Rules {
		r.rank = i // shared with the files that it brings in, which therefore follow it
	}
	narrow := func(r *Rule) bool { return r.Trigger != AlwaysOn || r.modes != nil }
	all := slices.SortedStableFunc(slices.Values(w.set.Rules), func(a, b *Rule) int { return len(a.Dir) - len(b.Dir) })
	for _, r := range append(pie.FilterNot(all, narrow), all...) {
		w.importInto(r, nil)
	}
	slices.SortStableFunc(w.set.Rules, func(a, b *Rule) int { return a.rank - b.rank })
}

func (w *walk) importInto(r *Rule, chain []*Rule) {
	refs := r.imports
	r.imports = nil // each is followed once
	chain = append(chain, r)
	for _, ref := range refs {
		readings, word := Mentions(ref.Text)
		src, found, err := w.locate(r, readings)
		if err != nil && meantAsPath().MatchString(word) {
			r.report(ref.Line, "import", word, err)
		}
		target := w.byPath[src.prefix+found]
		switch {
		case err != nil, target == r, target == nil && w.isFull(src.prefix+found):
			continue
		case slices.Contains(chain, target):
			r.report(ref.Line, "import-cycle", word)
		case target == nil && len(chain) > maxImportDepth:
			r.report(ref.Line, "import too deep", word, maxImportDepth)
		case target == nil:
			target = w.importFile(src, found, r, ref.Line, chain[0].rank)
		}
		if target == nil {
			continue
		}
		newScope := target.importers == nil || r.Dir != target.Dir || !slices.Equal(r.Patterns, target.Patterns)
		if target.Imported && newScope {
			target.Checks = append(target.Checks, r.place(target.written)...)
		}
		target.importers = append(target.importers, r)
		r.digest = sha256.Sum256(append(r.digest[:], target.real...)) // @AGENTS.md is another text in another folder
		w.importInto(target, chain)
	}
}

func (w *walk) importFile(src source, name string, by *Rule, line, rank int) *Rule {
	resolved, info, err := src.stat(name)
	if w.Private != nil && !src.personal() && !Secret(resolved) && (w.Private(name) || w.Private(resolved)) {
		err = errors.New("an ignore file keeps it from models; name another")
	}
	r := w.read(src, Rule{Path: src.prefix + name, Format: "import"}, resolved, info, err, unplaced)
	if r.broken != "" {
		if r.problems[0].Code != "not-text" {
			by.report(line, "import", r.Path, r.broken)
		}
		return nil
	}
	r.Imported, r.rank, r.Scope, r.Trigger, r.Checks = true, rank, by.Scope, by.Trigger, []Check{}
	r.Dir, r.Globs, r.Patterns, r.matcher = by.Dir, by.Globs, by.Patterns, by.matcher
	r.problems = pie.Filter(r.problems, func(p Problem) bool { return p.Code != "scope-ignored" })
	if !markdown(name) { // source code is shown, and its annotations and comments mean nothing here
		r.imports, r.written, r.problems = nil, nil, nil
	}
	w.add(r)
	return r
}

// locate looks for an import beside the file that names it, then in the folder that owns that file.
func (w *walk) locate(r *Rule, readings []Mention) (src source, found string, err error) {
	from, personal := strings.CutPrefix(r.Path, "~/")
	src = w.project
	if personal {
		src = w.home
	}
	err = errors.New("there is no such file; mend the path or remove it")
	for _, m := range readings {
		tries := []string{path.Join(path.Dir(from), m.Path), path.Join(r.Dir, m.Path)}
		if rest, ok := strings.CutPrefix(m.Path, cmp.Or(src.prefix, w.Root+"/")); ok {
			tries = []string{path.Clean(rest)}
		} else if strings.HasPrefix(m.Path, "~/") || path.IsAbs(m.Path) {
			return src, "", errOutside
		}
		for i, name := range slices.Compact(tries) {
			switch _, info, statErr := src.stat(name); {
			case statErr == nil && !info.IsDir():
				return src, name, nil
			case statErr != nil && !errors.Is(statErr, fs.ErrNotExist) && i == 0:
				err = statErr
			}
		}
	}
	return src, "", err
}

// followImporters sends an imported file with its first importer, and turns it off if no rule that applies leads to it.
func followImporters(entries []*Entry) {
	index, imports := make(map[*Rule]*Entry, len(entries)), map[*Rule][]*Entry{}
	for _, e := range entries {
		index[e.Rule] = e
		for _, importer := range e.importers {
			imports[importer] = append(imports[importer], e)
		}
	}
	reached := map[*Entry]bool{}
	var spread func(by *Entry)
	spread = func(by *Entry) {
		for _, e := range imports[by.Rule] {
			sooner := by.Status == Active && (e.Status != Active || by.At < e.At)
			if !e.applies || reached[e] && !sooner && by.demand <= e.demand {
				continue // nothing is new, which also ends a cycle
			}
			reached[e], e.demand = true, max(e.demand, by.demand)
			if sooner {
				e.Status, e.Reason, e.At, e.order = Active, "imported by "+by.Path, by.At, by.order
			}
			spread(e)
		}
	}
	for _, e := range entries {
		if e.applies && (!e.Imported || e.Status == Active) {
			spread(e)
		}
	}
	for _, e := range entries {
		if e.applies && e.Imported && e.Status != Active && !reached[e] {
			by := index[e.importers[0]]
			e.applies, e.Status, e.Reason = false, by.Status, "imported by "+by.Path+": "+by.Reason
		}
	}
}
