package agent_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"ruleagent/agent"
)

// apidiff does not look inside a type that is an alias of an internal one, so this pins what was released of those.
func TestAliasedTypesKeepTheirReleasedMembers(t *testing.T) {
	for value, members := range map[any]string{
		new(agent.Choices): "Version int, Trusted []string, Approved []string, Disabled []string",
		new(agent.Outcome): "Check rules.Check, Result string, Detail string, String func() string",
		new(agent.Undo):    "Title string, Changes []git.Change, Conflicts []string, Apply func() error",
		new(agent.Usage):   "Input int, Cached int, Output int, Router int, Rules int, Estimated bool",
		new(agent.RuleChange): "Action string, Name string, Scope rules.Scope, Trigger string, Description string, " +
			"Body string, Globs []string, Old string, New string",
	} {
		for member := range strings.SplitSeq(members, ", ") {
			name, want, _ := strings.Cut(member, " ")
			found := reflect.ValueOf(value).Elem().FieldByName(name)
			if !found.IsValid() {
				found = reflect.ValueOf(value).MethodByName(name)
			}
			if !found.IsValid() || fmt.Sprint(found.Type()) != want {
				t.Errorf("%T has lost %s", value, member)
			}
		}
	}
}
