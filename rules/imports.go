package rules

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	maxImportDepth = 10
	maxImports     = 1000 // mentions of files in one rule
)

// reference is a mention of a file that may be an import.
type reference struct {
	target string
	line   int
}

// importMark matches @path, Antigravity's @[label](path) and Kiro's #[[file:path]]. No match runs past the start of
// the next, which keeps the search linear.
var importMark = lazy(`(?:^|[\s(*_（：，])@(?:\[[^\]@]*\]\(([^)\s@]+)\)|([^\s@\x60<>()"'，。；（）]+))|#\[\[file:([^\]#]+)\]\]`)

// meantAsPath tells a dead import from @types/node, @someone and @decorator, which are only text.
var meantAsPath = lazy(`(?i)\.(?:md|mdc|markdown)$|^(?:\.\.?|~)/`)

func (r *Rule) readImports() {
	for _, c := range r.Clauses {
		if c.Kind == Code || !strings.Contains(c.Text, "@") && !strings.Contains(c.Text, "#[[") {
			continue
		}
		for i, line := range strings.Split(scan(c.Text, func(int, string) {}, true), "\n") {
			for _, m := range importMark().FindAllStringSubmatch(line, maxImports+1) {
				if len(r.imports) == maxImports {
					r.warn(c.Line+i, "import", "from here on nothing is imported: the limit is %d a file; remove some",
						maxImports)
					return
				}
				r.imports = append(r.imports, reference{strings.TrimRight(m[1]+m[2]+m[3], ".,;:!?*"), c.Line + i})
			}
		}
	}
}

// followImports makes each imported file a rule of its own, so that it is cited by its own lines and sent once
// however many files import it. It takes its scope and its rank from the importer that applies most widely.
func (w *walk) followImports() {
	for i, r := range w.set.Rules {
		r.rank = i // shared with the files that it brings in, which therefore follow it
	}
	narrow := func(r *Rule) bool { return r.Trigger != AlwaysOn || r.modes != nil }
	importers := slices.DeleteFunc(slices.Clone(w.set.Rules), func(r *Rule) bool { return r.imports == nil })
	slices.SortStableFunc(importers, func(a, b *Rule) int {
		return cmp.Or(order(narrow(b), narrow(a)), len(a.Dir)-len(b.Dir))
	})
	for _, r := range importers {
		w.importInto(r, nil)
	}
	slices.SortStableFunc(w.set.Rules, func(a, b *Rule) int { return a.rank - b.rank })
}

func (w *walk) importInto(r *Rule, chain []*Rule) {
	refs := r.imports
	r.imports = nil // each is followed once
	chain = append(chain, r)
	for _, ref := range refs {
		src, name, err := w.locate(r, ref.target)
		if err != nil && meantAsPath().MatchString(ref.target) {
			r.warn(ref.line, "import", "@%s is not imported: %v", ref.target, err)
		}
		target := w.byPath[src.prefix+name]
		switch {
		case err != nil, target == r, target == nil && w.isFull(src.prefix+name):
			continue
		case slices.Contains(chain, target):
			r.warn(ref.line, "import-cycle", "@%s imports this file in turn; each is sent once: remove one import", ref.target)
		case target == nil && len(chain) > maxImportDepth:
			r.warn(ref.line, "import", "@%s is not imported: it is more than %d imports deep; import it higher up",
				ref.target, maxImportDepth)
		case target == nil:
			target = w.importFile(src, name, r, ref, chain[0].rank)
		}
		if target == nil {
			continue
		}
		newScope := target.importers == nil || r.Dir != target.Dir || !slices.Equal(r.patterns, target.patterns)
		if target.imported && newScope {
			target.Checks = append(target.Checks, r.place(target.written)...)
		}
		target.importers = append(target.importers, r)
		r.digest = sha256.Sum256(append(r.digest[:], target.real...)) // @AGENTS.md is another text in another folder
		w.importInto(target, chain)
	}
}

func (w *walk) importFile(src source, name string, by *Rule, ref reference, rank int) *Rule {
	resolved, info, err := src.stat(name)
	if w.Private != nil && !src.personal() && !Secret(resolved) && (w.Private(name) || w.Private(resolved)) {
		err = errors.New("an ignore file keeps it from models; name another")
	}
	r := w.read(src, Rule{Path: src.prefix + name, Format: "import"}, resolved, info, err, unplaced.trigger)
	if r.broken != "" {
		if r.problems[0].Code != "not-text" {
			by.warn(ref.line, "import", "@%s is not imported: %s", ref.target, r.broken)
		}
		return nil
	}
	r.imported, r.rank, r.Scope, r.Trigger, r.Checks = true, rank, by.Scope, by.Trigger, []Check{}
	r.Dir, r.Globs, r.patterns, r.matcher = by.Dir, by.Globs, by.patterns, by.matcher
	r.problems = slices.DeleteFunc(slices.Clone(r.problems), func(p Problem) bool { return p.Code == "scope-ignored" })
	if !markdown(name) { // source code is shown, and its annotations and comments mean nothing here
		r.imports, r.written, r.problems = nil, nil, nil
	}
	w.add(r)
	return r
}

// locate looks for an import beside the file that names it, then in the folder that owns that file.
func (w *walk) locate(r *Rule, target string) (src source, name string, err error) {
	from, personal := strings.CutPrefix(r.Path, "~/")
	tries := []string{path.Join(path.Dir(from), target), path.Join(r.Dir, target)}
	src = w.project
	if personal {
		src = w.home
	}
	if rest, ok := strings.CutPrefix(target, cmp.Or(src.prefix, w.Root+"/")); ok {
		tries = []string{path.Clean(rest)}
	} else if strings.HasPrefix(target, "~/") || path.IsAbs(target) {
		return src, "", errOutside
	}
	err = errors.New("there is no such file; mend the path or remove it")
	for i, name := range tries {
		_, info, statErr := src.stat(name)
		if statErr == nil && !info.IsDir() {
			return src, name, nil
		}
		if statErr != nil && !errors.Is(statErr, fs.ErrNotExist) && i == 0 {
			err = statErr
		}
	}
	return src, "", err
}

// followImporters sends an imported file from the moment that the first of its importers is sent, and turns it
// off when no rule that applies leads to it.
func (res *Resolution) followImporters() {
	index := make(map[*Rule]*Entry, len(res.Entries))
	imports := map[*Rule][]*Entry{}
	for i := range res.Entries {
		e := &res.Entries[i]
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
			demand := e.plus(by.demand)
			if !e.applies || reached[e] && !sooner && demand == e.demand {
				continue // nothing is new, which also ends a cycle
			}
			reached[e], e.demand = true, demand
			if sooner {
				e.Status, e.Reason, e.At, e.order = Active, "imported by "+by.Path, by.At, by.order
			}
			spread(e)
		}
	}
	for i := range res.Entries {
		if e := &res.Entries[i]; e.applies && (!e.imported || e.Status == Active) {
			spread(e)
		}
	}
	for i := range res.Entries {
		if e := &res.Entries[i]; e.applies && e.imported && e.Status != Active && !reached[e] {
			by := index[e.importers[0]]
			e.applies, e.Status, e.Reason = false, by.Status, "imported by "+by.Path+": "+by.Reason
		}
	}
}
