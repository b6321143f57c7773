// Package shell reads a command line to learn what it visibly does, and runs it. Reading catches a model's slips;
// it cannot see into scripts, aliases or variables, so it will not stop an attacker.
package shell

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Script is what a command line visibly does. Paths are as written, so they may hold a glob or start with "~", and
// are joined with any `cd` or `git -C` before them. A path that depends on a variable is left out.
type Script struct {
	// Each simple command, seen through wrappers such as env, xargs and `sh -c`; sudo is listed, then what it runs.
	// That is the program's base name, git's subcommand, then the rest: as written, where it is not literal.
	Commands [][]string
	Writes   []string // targets of redirects, tee, truncate, dd, sed -i, cp, mv and the like
	Into     []string // what a copy writes instead if its target is a folder, which only the disk can tell
	Removes  []string // operands of rm, git rm, and compressors that do not keep them
	Moves    []string // sources of mv
	Words    []string // every operand or redirect that could be a path
	Online   bool     // it fetches or sends something, as an installer does
	Pries    bool     // it may show more than the files in Words, such as the environment

	typed   [][]word // the commands as typed, wrappers and all
	steps   []call   // what may change files, in order; the zero call is a change of another kind, such as a redirect
	mutates bool     // something is not known to be read-only
	fancy   bool     // something could make a command do more than its words say
	danger  string
}

type word struct {
	text    string
	literal bool
	pattern bool // it has a quoted *, which the shell leaves to the program
}

// Parse reads a command line as bash would.
func Parse(command string) (*Script, error) {
	s := &Script{}
	if err := (reader{Script: s}).parse(command); err != nil {
		return nil, fmt.Errorf("the command is not valid shell (%w); check its quotes and brackets", err)
	}
	return s, nil
}

// reader walks one shell. A subshell gets a copy, so that its `cd` ends with it.
type reader struct {
	*Script
	source string
	dir    folder
	depth  int
}

func (r reader) parse(source string) error {
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	r.source = source
	if err == nil {
		syntax.Walk(file, r.visit)
	}
	return err
}

// nested reads the text given to `sh -c` or eval.
func (r reader) nested(code word) {
	r.depth++
	if !code.literal {
		r.mutates, code.text = true, strings.Trim(code.text, `"`)
	}
	if r.depth > 8 || r.parse(code.text) != nil {
		r.changes(call{})
	}
}

func (r *reader) changes(c call) {
	r.mutates = true
	r.steps = append(r.steps, c)
}

func (r *reader) visitParts(node syntax.Node) {
	syntax.Walk(node, func(part syntax.Node) bool { return part == node || r.visit(part) })
}

func (r *reader) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Stmt:
		for _, redirect := range n.Redirs { // before the command, which may be a cd
			r.redirect(redirect, n.Cmd)
		}
	case *syntax.Subshell, *syntax.CmdSubst, *syntax.ProcSubst:
		_, plain := n.(*syntax.Subshell)
		r.fancy = r.fancy || !plain
		new(*r).visitParts(n)
		return false
	case *syntax.BinaryCmd:
		if n.Op == syntax.Pipe || n.Op == syntax.PipeAll {
			syntax.Walk(n.X, new(*r).visit) // each side is a subshell
			syntax.Walk(n.Y, new(*r).visit)
			return false
		}
	case *syntax.Assign, *syntax.DeclClause, *syntax.FuncDecl,
		*syntax.LetClause, *syntax.ArithmCmd, *syntax.CoprocClause:
		r.fancy, r.mutates = true, true // PATH=. changes what any later word means
	case *syntax.ParamExp, *syntax.ArithmExp, *syntax.ForClause, *syntax.TestClause:
		r.fancy, r.Pries = true, true
	case *syntax.CallExpr:
		r.visitParts(n) // substitutions run first
		args := pie.Map(n.Args, r.word)
		if r.depth == 0 {
			r.typed = append(r.typed, args)
		}
		r.command(args)
		return false
	}
	return true
}

func (r *reader) redirect(n *syntax.Redirect, from syntax.Command) {
	var c call
	if simple, ok := from.(*syntax.CallExpr); ok && len(simple.Args) > 0 {
		c = newCall(r.dir, pie.Map(simple.Args, r.word)).subcommand()
	}
	target := r.word(n.Word)
	switch {
	case n.Hdoc != nil && c.in("shells") && len(c.operands) == 0:
		r.nested(word{text: n.Hdoc.Lit()})
	case n.Op == syntax.Hdoc || n.Op == syntax.DashHdoc || n.Op == syntax.WordHdoc || n.Op == syntax.DplIn:
	case n.Op == syntax.DplOut && strings.Trim(target.text, "0123456789-") == "", oneOf(target.text, streams):
	case n.Op == syntax.RdrIn:
		r.dir.add(&r.Words, target)
	default:
		r.fancy = true
		r.dir.add(&r.Words, target)
		r.dir.add(&r.Writes, target)
		if c.in("prints") {
			r.changes(call{git: "restore"})
		} else {
			r.changes(call{})
		}
	}
}

const streams = "/dev/null /dev/stdout /dev/stderr"

// word removes the quoting from a word whose value is known without running anything.
func (r *reader) word(w *syntax.Word) word {
	braces := *w
	syntax.SplitBraces(&braces)
	if !slices.ContainsFunc(braces.Parts, expands) {
		if fields, err := expand.Fields(&expand.Config{}, w); err == nil && len(fields) == 1 {
			glob, _ := expand.Pattern(&expand.Config{}, w) // which escapes what is quoted
			return word{fields[0], true, strings.Contains(glob, `\*`)}
		}
	}
	return word{text: r.source[w.Pos().Offset():min(int(w.End().Offset()), len(r.source))]}
}

// expands reports whether part of a word is more than text and quotes.
func expands(part syntax.WordPart) bool {
	switch p := part.(type) {
	case *syntax.Lit, *syntax.SglQuoted:
		return false
	case *syntax.DblQuoted:
		return slices.ContainsFunc(p.Parts, expands)
	}
	return true
}

func joined(words []word, separator string) word {
	unknown := slices.ContainsFunc(words, func(w word) bool { return !w.literal })
	return word{text: strings.Join(texts(words), separator), literal: !unknown}
}

func texts(words []word) []string {
	written := pie.Filter(words, func(w word) bool { return w != word{} })
	return pie.Map(written, func(w word) string { return w.text })
}

// folder is where a command runs, as far as `cd` and -C tell. "" is the starting folder.
type folder string

func (f folder) enter(names ...word) folder {
	for _, name := range names {
		if f != "" && !path.IsAbs(name.text) && !strings.HasPrefix(name.text, "~") {
			name.text = path.Join(string(f), name.text)
		}
		f = folder(name.text)
	}
	return f
}

// add lists the words that are known to name a file, seen from this folder.
func (f folder) add(list *[]string, words ...word) {
	for _, w := range words {
		name := string(f.enter(w))
		isFile := w.literal && w.text != "" && w.text != "-" && !oneOf(name, streams) && !strings.Contains(name, "\n")
		if isFile && !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
}
