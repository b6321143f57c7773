package astgrep_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ruleagent/rules/check"
)

var (
	whole  = flag.Bool("whole", false, "compare all of each standard library, and not a sample")
	survey = flag.String("survey", "", "a folder of real code in which to list what the named checks flag")
)

// sources returns the files under a folder that have an extension, as new ones.
func sources(t testing.TB, dir, extension string, every int) (changes []check.Change) {
	t.Helper()
	seen := 0
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains([]string{"testdata", "site-packages", "node_modules"}, entry.Name()) {
			return filepath.SkipDir
		}
		if err != nil || entry.IsDir() || filepath.Ext(path) != extension {
			return err
		}
		if seen++; seen%every == 0 {
			content, err := os.ReadFile(path)
			changes = append(changes, check.Change{Path: filepath.ToSlash(path), New: content})
			return err
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return changes
}

// compareLengths holds every function's line, name and length against an oracle, which gives nil for a bad file.
func compareLengths(t *testing.T, dir, extension string, oracle func([]check.Change) map[string][]string) {
	k, every := checker(t), 150
	if *whole {
		every = 1
	}
	files, functions, notRun := 0, 0, 0
	for changes := range slices.Chunk(sources(t, dir, extension, every), 200) {
		want, got := oracle(changes), map[string][]string{}
		result := judge(k, parse(t, "limit `function-lines 0`"), changes...)
		for _, v := range result.Violations {
			got[v.Path] = append(got[v.Path], fmt.Sprint(v.Line, " ", strings.TrimSuffix(v.Message, " lines, and the limit is 0")))
		}
		for _, v := range result.NotRun {
			if want[v.Path] != nil {
				t.Log("not run:", v.Path, v.Message)
				notRun++
			}
			delete(want, v.Path)
		}
		for path, lengths := range want {
			files, functions = files+1, functions+len(lengths)
			for _, length := range slices.Concat(lengths, got[path]) {
				if !slices.Contains(lengths, length) || !slices.Contains(got[path], length) {
					t.Errorf("%s:%s (the oracle's: %v)", path, length, slices.Contains(lengths, length))
				}
			}
		}
	}
	t.Logf("%d functions in %d files; %d more files were not run", functions, files, notRun)
	if functions < 50 || notRun*10 > files {
		t.Error("too little was compared")
	}
}

func output(t testing.TB, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(err)
	}
	out, err := exec.Command(program, args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}

func TestFunctionLengthsAgreeWithGosParser(t *testing.T) {
	compareLengths(t, filepath.Join(output(t, "go", "env", "GOROOT"), "src"), ".go", func(changes []check.Change) map[string][]string {
		lengths := map[string][]string{}
		for _, c := range changes {
			set := token.NewFileSet()
			file, err := parser.ParseFile(set, c.Path, c.New, parser.SkipObjectResolution)
			if err != nil {
				continue
			}
			add := func(n ast.Node, name string) {
				first, last := set.PositionFor(n.Pos(), false).Line, set.PositionFor(n.End(), false).Line
				lengths[c.Path] = append(lengths[c.Path], fmt.Sprint(first, " ", name, " has ", last-first+1))
			}
			ast.Inspect(file, func(n ast.Node) bool {
				switch n := n.(type) {
				case *ast.FuncDecl:
					if n.Body != nil {
						add(n, n.Name.Name)
					}
				case *ast.FuncLit:
					add(n, "this function")
				default:
					return true
				}
				return false
			})
		}
		return lengths
	})
}

const pythonLengths = `
import ast, sys
for path in sys.argv[1:]:
    try:
        tree = ast.parse(open(path, "rb").read())
    except (SyntaxError, ValueError):
        continue
    for n in ast.walk(tree):
        if isinstance(n, (ast.FunctionDef, ast.AsyncFunctionDef)):
            print(f"{path}\t{n.lineno} {n.name} has {n.end_lineno - n.lineno + 1}")
`

func TestFunctionLengthsAgreeWithPythonsParser(t *testing.T) {
	dir := output(t, "python3", "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))")
	compareLengths(t, dir, ".py", func(changes []check.Change) map[string][]string {
		args, lengths := []string{"-c", pythonLengths}, map[string][]string{}
		for _, c := range changes {
			args = append(args, c.Path)
		}
		for line := range strings.Lines(output(t, "python3", args...)) {
			path, length, _ := strings.Cut(strings.TrimSpace(line), "\t")
			lengths[path] = append(lengths[path], length)
		}
		return lengths
	})
}

// This is for reading: go test ./agent/internal/astgrep -v -run Survey -survey FOLDER.
func TestSurveyOfRealCodeParsesNineFilesInTen(t *testing.T) {
	if *survey == "" {
		t.Skip("no -survey")
	}
	for _, extension := range []string{".go", ".py", ".js", ".ts", ".tsx", ".cs", ".java", ".rs"} {
		changes, cells := sources(t, *survey, extension, 1), namedChecks(extension)
		cells["lines"], cells["parameters"], cells["nesting"] = "limit `function-lines 150`", "limit `parameters 6`", "limit `nesting 5`"
		cells["interface"] = "name `interface PascalCase`"
		lines := map[string][]string{}
		for _, c := range changes {
			lines[c.Path] = strings.Split(string(c.New), "\n")
		}
		for cell, text := range cells {
			result := judge(checker(t), parse(t, text), changes...)
			for _, v := range slices.Concat(result.Violations, result.NotRun) {
				fmt.Printf("%s\t%s:%d\t%s\t%s\n", cell, v.Path, v.Line, v.Message, strings.TrimSpace(lines[v.Path][v.Line-1]))
			}
			if len(result.NotRun)*10 > len(changes) {
				t.Errorf("%s: %d of %d files were not run", extension, len(result.NotRun), len(changes))
			}
		}
	}
}
