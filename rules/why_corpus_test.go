package rules_test

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ruleagent/rules"
)

const tuningQuestions = "../testdata/eval/why-tuning.tsv"

var (
	questionFile = flag.String("questions", tuningQuestions, "rows of repository, kind, question and the lines that answer it")
	corpusPath   = flag.String("corpus", "../../shared/corpus/rules.tar.gz", "an archive or a folder of repositories")
)

type question struct {
	kind, text string
	answers    []string // path:line or path:first-last
	rules      *rules.Resolution
}

// answeredBy reports whether a clause shares a line with one of the answers.
func (q question) answeredBy(f rules.Finding) bool {
	return slices.ContainsFunc(q.answers, func(answer string) bool {
		var first, last int
		lines, samePath := strings.CutPrefix(answer, f.Path+":")
		_, _ = fmt.Sscanf(lines, "%d-%d", &first, &last) // one line has no last
		return samePath && f.Line <= max(first, last) && f.EndLine >= first
	})
}

// readQuestions resolves each repository's rules as agent why does at its root.
func readQuestions(t *testing.T) (questions []question) {
	root := *corpusPath
	info, err := os.Stat(root)
	if err != nil {
		t.Skip("there is no corpus beside the repository")
	}
	if !info.IsDir() {
		root = untar(t, root).loader(t).Root
	}
	table, err := os.ReadFile(*questionFile)
	must(t, err)
	resolved := map[string]*rules.Resolution{}
	for row := range strings.Lines(string(table)) {
		cols := append(strings.Split(strings.TrimRight(row, "\r\n"), "\t"), "")
		if strings.HasPrefix(row, "#") || len(cols) < 4 {
			continue
		}
		if resolved[cols[0]] == nil {
			dir := filepath.Join(root, cols[0])
			var paths []string
			must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
				paths = append(paths, path)
				return err
			}))
			resolved[cols[0]] = rules.Resolve((&rules.Loader{Root: dir}).Load(paths...), rules.Situation{})
		}
		q := question{kind: cols[1], text: cols[2], rules: resolved[cols[0]]}
		if cols[3] != "" {
			q.answers = strings.Split(cols[3], " | ")
		}
		questions = append(questions, q)
	}
	return questions
}

type ratio struct{ hits, of int }

func (r ratio) percent() int { return 100 * r.hits / max(r.of, 1) }

func scoreQuestions(questions []question) map[string]ratio {
	scores := map[string]ratio{}
	count := func(name string, among, hit bool) {
		r := scores[name]
		if among {
			r.of++
		}
		if among && hit {
			r.hits++
		}
		scores[name] = r
	}
	for _, q := range questions {
		x := q.rules.Why(q.text)
		at := slices.IndexFunc(x.Findings, q.answeredBy)
		strong := len(x.Findings) > 0 && x.Findings[0].Match == "strong"
		governs := strings.HasPrefix(x.String(), "governs")
		count("first", q.answers != nil, at == 0)
		count("first, "+q.kind, q.answers != nil, at == 0)
		count("first three", q.answers != nil, at >= 0 && at < 3)
		count("strong said", true, strong)
		count("strong right", strong, at == 0)
		count("governs said", true, governs)
		count("governs, of a sent rule", true, governs && x.Findings[0].Sent())
		count("governs right", governs, at == 0)
	}
	return scores
}

func TestCorpusQuestionsAreAnsweredByWhy(t *testing.T) {
	scores := scoreQuestions(readQuestions(t))
	for _, name := range []string{"first", "first, direct", "first, paraphrased", "first, cross-language", "first three",
		"strong said", "strong right", "governs said", "governs, of a sent rule", "governs right"} {
		t.Logf("%-23s %3d of %3d  %3d%%", name, scores[name].hits, scores[name].of, scores[name].percent())
	}
	floors := map[string]int{"first": 82, "first three": 92, "strong said": 47, "strong right": 91, "governs said": 43,
		"governs right": 91}
	for name, floor := range floors {
		if got := scores[name].percent(); got < floor && *questionFile == tuningQuestions {
			t.Errorf("%s: %d%%, and the floor is %d%%", name, got, floor)
		}
	}
}
