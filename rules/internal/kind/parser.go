package kind

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/elliotchance/pie/v2"
	"go.yaml.in/yaml/v3"
)

//go:embed languages.yaml
var languagesYAML []byte

// ErrNoProgram is why nothing is parsed without ast-grep.
var ErrNoProgram = errors.New(
	"ast-grep is not installed; get it with `pip install ast-grep-cli` or `npm i -g @ast-grep/cli`")

// language is a row of languages.yaml, which explains the fields.
type language struct {
	Name       string
	Extensions []string
	Data       bool
	Contexts   []struct {
		Form              *regexp.Regexp
		Context, Selector string
	}
	Documented *regexp.Regexp
	Cells      map[string]yaml.Node // decoded when needed
}

var table = sync.OnceValue(func() (t struct {
	Examples                              []string
	Styles                                map[string]*regexp.Regexp
	Languages                             []language
	Attribute, Directive, Trailer, Exempt *regexp.Regexp
}) {
	_ = yaml.Unmarshal(languagesYAML, &t) // a fault in this file fails every test
	return t
})

func languageOf(file string) language {
	has := func(l language) bool { return slices.Contains(l.Extensions, strings.TrimPrefix(path.Ext(file), ".")) }
	return pie.First(pie.Filter(table().Languages, has))
}

// ExampleFiles names a file for each extension in some globs, or else for each language that named checks know.
func ExampleFiles(globs []string) (files []string) {
	for _, glob := range globs {
		for _, extension := range strings.FieldsFunc(path.Ext(glob), isPunctuation) {
			if glob[0] != '!' {
				files = append(files, "example."+extension)
			}
		}
	}
	if files == nil {
		return table().Examples
	}
	return files
}

// node is a match as ast-grep prints it. Its lines count from 0.
type node struct {
	Text, File, RuleID string
	Range              struct {
		ByteOffset struct{ Start, End int }
		Start, End struct{ Line int }
	}
	MetaVariables struct{ Single map[string]*node }
}

func (n node) start() int { return n.Range.ByteOffset.Start }

func (n node) holds(other node) bool {
	return n.start() <= other.start() && other.Range.ByteOffset.End <= n.Range.ByteOffset.End
}

// name returns the text and the line of what the rule bound to $NAME, or else the node's own line.
func (n node) name() (text string, line int) {
	if name := n.MetaVariables.Single["NAME"]; name != nil {
		return name.Text, name.Range.Start.Line
	}
	return "", n.Range.Start.Line
}

// Parser gathers questions about syntax, so that one run of ast-grep answers them all. Until Run it answers nothing.
type Parser struct {
	files, rules map[string]string    // by name and by id
	nodes        map[[2]string][]node // by file and rule
	failed       map[string]error     // by rule
}

func NewParser() *Parser {
	return &Parser{map[string]string{}, map[string]string{}, map[[2]string][]node{}, map[string]error{}}
}

// Past these, ast-grep skips a file without a word, or prints a huge line once for each match.
const maxSource, maxLine = 2 << 20, 20_000

// ask returns the matches of each query, and under "error" what could not be parsed.
func (p *Parser) ask(s source, queries []string) (map[string][]node, error) {
	if len(s.text) > maxSource || slices.ContainsFunc(s.lines, func(line string) bool { return len(line) > maxLine }) {
		return nil, fmt.Errorf("it is over %d MiB, or has a line over %d bytes", maxSource>>20, maxLine)
	}
	answers, hash := map[string][]node{}, sha256.Sum256([]byte(s.text))
	for _, query := range slices.Concat(queries, []string{"error"}) {
		id := s.language.Name + " " + query
		if err := cmp.Or(p.failed[id], p.addRule(id, s.language, query)); err != nil {
			return nil, err
		}
		file := fmt.Sprintf("%x.%s", hash, s.language.Extensions[0])
		p.files[file] = s.text
		answers[query] = p.nodes[[2]string{file, id}]
	}
	return answers, nil
}

// addRule writes ast-grep's rule for a query, which is a cell's name, or "=" and a pattern.
func (p *Parser) addRule(id string, l language, query string) error {
	pattern, isPattern := strings.CutPrefix(query, "=")
	cell, isCell := l.Cells[query]
	if l.Name == "" || !isPattern && !isCell {
		return errors.New("this check does not know the file's language; narrow it with `in`")
	}
	if p.rules[id] != "" {
		return nil
	}
	rule := map[string]any{"pattern": pattern}
	if isCell {
		clear(rule)
		_ = cell.Decode(&rule) // ast-grep refuses a rule that is left empty
	}
	for _, c := range l.Contexts {
		if c.Form.MatchString(pattern) {
			rule["pattern"] = map[string]any{"context": fmt.Sprintf(c.Context, pattern), "selector": c.Selector}
		}
	}
	written, err := json.Marshal(map[string]any{"id": id, "language": l.Name, "rule": rule, "labels": struct{}{}})
	p.rules[id] = string(written)
	return err
}

// Run answers what has been asked, and reports whether anything was.
func (p *Parser) Run(astGrep func(dir string, args ...string) ([]byte, error)) bool {
	if len(p.rules) > 0 && p.scan(astGrep, slices.Collect(maps.Values(p.rules))...) != nil {
		for id, rule := range p.rules { // one bad pattern fails a whole run, so each is tried alone
			p.failed[id] = p.scan(astGrep, rule)
		}
	}
	return len(p.rules) > 0
}

// scan works in a folder of its own with an empty configuration, since a repository's can load native code.
func (p *Parser) scan(astGrep func(dir string, args ...string) ([]byte, error), rules ...string) error {
	if astGrep == nil {
		return ErrNoProgram
	}
	dir, err := os.MkdirTemp("", "agent-syntax-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	p.files["config"], p.files["rules"] = "ruleDirs: []", strings.Join(rules, "\n---\n")
	for name, text := range p.files {
		text = strings.ReplaceAll(text, "ast-grep-ignore", "ast-grep-IGNORE") // a waiver that nobody would see
		text = strings.ToValidUTF8(text, "\uFFFD")                            // or the file is skipped without a word
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	// The glob wins over any ignore file.
	out, err := astGrep(dir, "scan", "--config=config", "--rule=rules", "--json=compact", "--globs=*.*")
	if err != nil {
		return err
	}
	var nodes []node
	err = json.Unmarshal(out, &nodes)
	slices.SortStableFunc(nodes, func(a, b node) int { return a.start() - b.start() })
	for _, n := range nodes {
		key := [2]string{filepath.Base(n.File), n.RuleID}
		p.nodes[key] = append(p.nodes[key], n)
	}
	return err
}
