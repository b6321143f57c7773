package fault

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// The compiler cannot see into the table, so this reads the calls of report.
func TestEveryReportNamesAFaultAndFillsItsMessage(t *testing.T) {
	files, _ := filepath.Glob("../../*.go")
	reports := 0
	for _, name := range append(files, "../../lint/lint.go") {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			fault, args := reported(node)
			if fault == "" {
				continue
			}
			reports++
			_, severity, message := Describe(fault)
			if wanted := strings.Count(message, "(MISSING)"); severity == "" || wanted != args {
				t.Errorf("%s: %q has the severity %q, and takes %d arguments, not %d", name, fault, severity, wanted, args)
			}
		}
	}
	if reports < 40 {
		t.Errorf("only %d reports were found", reports)
	}
}

func reported(node ast.Node) (fault string, args int) {
	call, ok := node.(*ast.CallExpr)
	if !ok {
		return "", 0
	}
	if method, ok := call.Fun.(*ast.SelectorExpr); !ok || method.Sel.Name != "report" {
		return "", 0
	}
	for i, arg := range call.Args {
		if literal, ok := arg.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			fault, _ = strconv.Unquote(literal.Value)
			return fault, len(call.Args) - i - 1
		}
	}
	return "", 0
}

func TestEveryFaultHasASeverityAndADocumentedCode(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range regexp.MustCompile(`(?m)^\[(.+)\]`).FindAllStringSubmatch(table, -1) {
		code, severity, _ := Describe(m[1])
		if severity != "warning" && severity != "error" && severity != "broken" {
			t.Errorf("%s has the severity %q", m[1], severity)
		}
		if !strings.Contains(string(manual), "`"+code+"`") {
			t.Errorf("docs/rules.md lacks the code %s", code)
		}
	}
}
