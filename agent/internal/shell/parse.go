// Package shell reads a command line to learn what it visibly does, and runs it. Reading catches a model's slips;
// it cannot see into scripts, aliases or variables, so it will not stop an attacker.
package shell

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Script is what a command line visibly does. Paths are as written, so they may hold a glob or start with "~", and
// are joined with any `cd` or `git -C` before them. A path that depends on a variable is left out.
type Script struct {
	Commands []Command
	Writes   []string // targets of redirects, tee, touch, sed -i, cp and mv
	Removes  []string // operands of rm and git rm
	Moves    []string // sources of mv
	Words    []string // every operand or redirect that could be a path

	typed   [][]word // the commands as typed, wrappers and all
	steps   []step   // what may change files, in order
	mutates bool     // something is not known to be read-only
	fancy   bool     // something could make a command do more than its words say
	danger  string
}

// Command is a simple command, seen through wrappers such as env, xargs and `sh -c`. sudo is listed, then what it runs.
type Command struct {
	// Args[0] is the program's base name. For git, Args[1] is the subcommand. A word that is not literal keeps its
	// source text.
	Args []string
}

// step is a command that is not read-only. The zero step is a change of any other kind, such as a redirect.
type step struct {
	git  string // the subcommand, if the program is git
	args []word // what follows it
	dir  string
}

type word struct {
	text    string
	literal bool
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
	dir    string
	depth  int
}

func (r reader) parse(source string) error {
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if r.source = source; err == nil {
		syntax.Walk(file, r.visit)
	}
	return err
}

// nested reads the text given to `sh -c` or eval.
func (r reader) nested(code word) {
	if r.depth++; !code.literal {
		r.mutates, code.text = true, strings.Trim(code.text, `"`)
	}
	if r.depth > 8 || r.parse(code.text) != nil {
		r.mutates, r.steps = true, append(r.steps, step{})
	}
}

func (r reader) subshell(statements ...*syntax.Stmt) bool {
	for _, statement := range statements {
		syntax.Walk(statement, r.visit)
	}
	return false
}

func (r *reader) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Stmt:
		for _, redirect := range n.Redirs { // before the command, which may be a cd
			r.redirect(redirect, n.Cmd)
			if call, ok := n.Cmd.(*syntax.CallExpr); ok && redirect.Hdoc != nil && len(call.Args) == 1 &&
				isShell(call.Args[0].Lit()) {
				r.nested(word{text: redirect.Hdoc.Lit()})
			}
		}
	case *syntax.Subshell:
		return r.subshell(n.Stmts...)
	case *syntax.CmdSubst:
		r.fancy = true
		return r.subshell(n.Stmts...)
	case *syntax.ProcSubst:
		r.fancy = true
		return r.subshell(n.Stmts...)
	case *syntax.BinaryCmd:
		if n.Op == syntax.Pipe || n.Op == syntax.PipeAll {
			r.subshell(n.X)
			return r.subshell(n.Y)
		}
	case *syntax.Assign, *syntax.DeclClause, *syntax.FuncDecl, *syntax.LetClause, *syntax.ArithmCmd, *syntax.CoprocClause:
		r.fancy, r.mutates = true, true // PATH=. changes what any later word means
	case *syntax.ParamExp, *syntax.ArithmExp, *syntax.ForClause, *syntax.TestClause:
		r.fancy = true
	case *syntax.CallExpr:
		var args []word
		for _, assign := range n.Assigns {
			syntax.Walk(assign, r.visit)
		}
		for _, arg := range n.Args {
			syntax.Walk(arg, r.visit) // substitutions run first
			args = append(args, r.word(arg))
		}
		if r.depth == 0 {
			r.typed = append(r.typed, args)
		}
		r.command(args)
		return false
	}
	return true
}

func (r *reader) redirect(n *syntax.Redirect, from syntax.Command) {
	target := r.word(n.Word)
	switch {
	case n.Op == syntax.Hdoc || n.Op == syntax.DashHdoc || n.Op == syntax.WordHdoc || n.Op == syntax.DplIn:
	case n.Op == syntax.DplOut && strings.Trim(target.text, "0123456789-") == "", isStream(target.text):
	case n.Op == syntax.RdrIn:
		r.add(&r.Words, target)
	default:
		r.fancy, r.mutates = true, true
		r.add(&r.Words, target)
		r.add(&r.Writes, target)
		r.steps = append(r.steps, r.redirectStep(from))
	}
}

func isStream(name string) bool { return oneOf(name, "/dev/null /dev/stdout /dev/stderr") }

// word removes the quoting from a word whose value is known without running anything.
func (r *reader) word(w *syntax.Word) word {
	source := word{text: r.source[w.Pos().Offset():min(int(w.End().Offset()), len(r.source))]}
	braces := *w
	syntax.SplitBraces(&braces)
	if !slices.ContainsFunc(braces.Parts, expands) {
		if fields, err := expand.Fields(&expand.Config{CmdSubst: substitute}, w); err == nil && len(fields) == 1 {
			return word{fields[0], true}
		}
	}
	return source
}

// expands reports whether part of a word is more than text and quotes.
func expands(part syntax.WordPart) bool {
	switch p := part.(type) {
	case *syntax.Lit, *syntax.SglQuoted:
		return false
	case *syntax.DblQuoted:
		return slices.ContainsFunc(p.Parts, expands)
	case *syntax.CmdSubst:
		return document(p) == ""
	}
	return true
}

// document returns the text in $(cat <<'EOF' ... EOF), and "" for any other substitution.
func document(n *syntax.CmdSubst) string {
	if len(n.Stmts) != 1 || len(n.Stmts[0].Redirs) != 1 {
		return ""
	}
	call, _ := n.Stmts[0].Cmd.(*syntax.CallExpr)
	here := n.Stmts[0].Redirs[0]
	if call == nil || len(call.Args) != 1 || call.Args[0].Lit() != "cat" || here.Op != syntax.Hdoc || here.Hdoc == nil {
		return ""
	}
	if here.Word.Lit() != "" && strings.Contains(here.Hdoc.Lit(), `\`) { // unquoted, so it is an escape
		return ""
	}
	return here.Hdoc.Lit()
}

func substitute(w io.Writer, n *syntax.CmdSubst) error {
	_, err := io.WriteString(w, document(n))
	return err
}

func (r *reader) join(name string) string {
	if r.dir == "" || path.IsAbs(name) || strings.HasPrefix(name, "~") {
		return name
	}
	return path.Join(r.dir, name)
}

func (r *reader) add(list *[]string, words ...word) {
	for _, w := range words {
		name := r.join(w.text)
		if w.literal && w.text != "" && !isStream(name) && !strings.Contains(name, "\n") && !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
}
