package kind

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

func forbidCommand(pattern string) (Judge, error) {
	return func(p Pass) []Finding {
		if len(p.Command) == 0 || !commandMatches(strings.Fields(pattern), p.Command) {
			return nil
		}
		return []Finding{{Message: fmt.Sprintf("the command `%s` is forbidden", strings.Join(p.Command, " "))}}
	}, nil
}

// commandMatches wants the program, then the subcommand, then the other words and the options in any order.
func commandMatches(words, args []string) bool {
	for i, word := range words {
		has := func(spelling string) bool {
			switch {
			case i == 0:
				return path.Base(args[0]) == path.Base(spelling)
			case strings.HasPrefix(spelling, "-"):
				return hasOption(args[1:], spelling)
			case i == 1:
				return isSubcommand(args, spelling)
			}
			return slices.Contains(args[1:], spelling)
		}
		if !slices.ContainsFunc(strings.Split(word, "|"), has) {
			return false
		}
	}
	return true
}

// isSubcommand looks past leading options, and past a word that may be such an option's value: kubectl -n prod delete.
func isSubcommand(args []string, word string) bool {
	for i := 1; i < len(args); i++ {
		if args[i] == word || !strings.HasPrefix(args[i], "-") && !strings.HasPrefix(args[i-1], "-") {
			return args[i] == word
		}
	}
	return false
}

// hasOption knows --name=value, and short options that are joined (-rf) or apart (-r -f). One dash and more than
// three letters, as in find's -delete, is a long option.
func hasOption(args []string, option string) bool {
	var short string
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if arg == option || strings.HasPrefix(arg, option+"=") {
			return true
		}
		if at := strings.IndexByte(arg, 'm'); at > 0 && args[0] == "commit" { // the message is joined to -m
			arg = arg[:at+1]
		}
		if len(arg) > 1 && arg[0] == '-' && arg[1] != '-' && !strings.ContainsAny(arg, " =") {
			short += arg[1:]
		}
	}
	return len(option) > 1 && len(option) <= len("-fdx") && option[1] != '-' && strings.Trim(option[1:], short) == ""
}
