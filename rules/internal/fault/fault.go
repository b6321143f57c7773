// Package fault words what can be wrong with a rule.
package fault

import (
	_ "embed" // for the table
	"fmt"
	"strings"
)

//go:embed faults.txt
var table string

// Describe returns the code, severity and message of the fault with a name in faults.txt.
func Describe(name string, args ...any) (code, severity, message string) {
	_, row, _ := strings.Cut(table, "\n["+name+"]")
	row, _, _ = strings.Cut(row, "\n[")
	severity, format, _ := strings.Cut(strings.Join(strings.Fields(row), " "), " ")
	code, _, _ = strings.Cut(name, " ")
	return code, severity, fmt.Sprintf(format, args...)
}
