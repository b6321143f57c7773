package shell

import (
	_ "embed"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"
	"github.com/elliotchance/pie/v2"
)

//go:embed programs.toml
var programsTOML string

var table = sync.OnceValue(func() (lists map[string][]row) {
	_, _ = toml.Decode(programsTOML, &lists) // a fault in this file fails the package's tests
	return lists
})

// row is one fact in programs.toml, which explains the fields.
type row struct {
	Programs, Git, With, Without, Action, Args, Except string
	Options, Why                                       string
	Unknown, Ordered, found                            bool
	Skip, Words                                        int
}

// call is a program, or a subcommand of git, with its arguments sorted as it would sort them.
type call struct {
	program, git   string
	dir            folder
	args, operands []word
	options        []option
}

type option struct {
	name  string
	value word
}

// newCall reads a simple command. For git, see subcommand.
func newCall(dir folder, words []word) call {
	c := call{program: words[0].text, dir: dir, args: words[1:]}
	if words[0].literal {
		c.program = strings.TrimSuffix(path.Base(c.program), ".exe")
	}
	return c.sorted()
}

// subcommand returns what git is asked to do. Any other call stays as it is.
func (c call) subcommand() call {
	if c.program != "git" || len(c.operands) == 0 {
		return c
	}
	sub := call{program: "git", git: c.operands[0].text, dir: c.dir.enter(c.values("-C")...), args: c.operands[1:]}
	if strings.Contains(strings.ToLower(spaced(c.values("-c"))), " submodule.recurse") {
		sub.options = []option{{name: "--recurse-submodules"}}
	}
	return sub.sorted()
}

// sorted tells options from operands, as getopt would.
func (c call) sorted() call {
	syntax := c.find("syntax")
	for i := 0; i < len(c.args); i++ {
		arg := c.args[i]
		name, value, attached := strings.Cut(arg.text, "=")
		switch {
		case arg.text == "--":
			c.operands = append(c.operands, c.args[i+1:]...)
			return c
		case strings.HasPrefix(name, "--"), attached && oneOf(name, syntax.Options): // the second is dd's of=FILE
		case strings.HasPrefix(name, "-") && (arg.text != "-" || syntax.Ordered):
			name, value = c.cluster(arg.text[1:], syntax.Options)
			attached = value != ""
		case syntax.Ordered:
			c.operands = c.args[i:]
			return c
		default:
			c.operands = append(c.operands, arg)
			continue
		}
		given := option{name, word{value, arg.literal, arg.pattern}}
		if !attached && given.is(syntax.Options) && i+1 < len(c.args) {
			i++
			given.value = c.args[i]
		}
		c.options = append(c.options, given)
	}
	return c
}

// cluster records the plain flags in a word such as amText, and returns its last option with any value attached.
func (c *call) cluster(letters, valued string) (name, value string) {
	for i := range len(letters) {
		name, value = "-"+letters[i:i+1], letters[i+1:]
		if value == "" || oneOf(name, valued) || oneOf(name+"?", valued) {
			break
		}
		c.options = append(c.options, option{name: name})
	}
	return name, value
}

// is reports whether the option is one of names. A long one may be abbreviated.
func (o option) is(names string) bool {
	return oneOf(o.name, names) || strings.HasPrefix(o.name, "--") && strings.Contains(names, o.name)
}

func (c call) values(names string) []word {
	given := pie.Filter(c.options, func(o option) bool { return o.is(names) })
	return pie.Map(given, func(o option) word { return o.value })
}

func (c call) has(names string) bool { return len(c.values(names)) > 0 }

// find returns the first row of a list in programs.toml that fits the call, marked as found, or else an empty row.
func (c call) find(list string) row {
	matches := func(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }
	for _, r := range table()[list] {
		if (oneOf(c.git, r.Git) || c.git == "" && oneOf(c.program, r.Programs)) &&
			(r.With == "" || c.has(r.With)) && !c.has(r.Without) &&
			(r.Action == "" || len(c.operands) > 0 && matches("^("+r.Action+")$", c.operands[0].text)) &&
			(r.Args == "" || matches(r.Args, spaced(c.args))) &&
			(r.Except == "" || !matches(r.Except, spaced(c.args))) &&
			(!r.Unknown || !joined(c.args, "").literal) {
			r.found = true
			return r
		}
	}
	return row{}
}

func (c call) in(list string) bool { return c.find(list).found }

// spaced writes words as the table's regular expressions expect them.
func spaced(words []word) string {
	each := pie.Map(words, func(w word) string { return " " + strings.ReplaceAll(w.text, " ", "_") })
	return strings.Join(each, "") + " "
}

func oneOf(text, list string) bool { return slices.Contains(strings.Fields(list), text) }

// files leaves out the operands that name nothing, such as the empty suffix that BSD's sed takes after -i.
func (c call) files() []word {
	return pie.Filter(c.operands, func(w word) bool { return w.text != "" && w.text != "-" })
}

func (c call) written() []word {
	writer := c.find("writes")
	if writer.Options != "" || !writer.found {
		return c.values(writer.Options)
	}
	return pie.DropTop(c.files(), writer.Skip)
}
