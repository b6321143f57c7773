// Package hook speaks the dialects of other coding agents' hooks, and edits their settings. hosts.jsonc has the facts.
package hook

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"
	"ruleagent/rules"
)

// Host names a row of hosts.jsonc.
type Host string

//go:embed hosts.jsonc
var hostsText string

var facts = sync.OnceValue(func() gjson.Result {
	plain, _ := hujson.Standardize([]byte(hostsText)) // the tests use all of it
	return gjson.ParseBytes(plain)
})

func names() []string { return slices.Sorted(maps.Keys(facts().Get("hosts").Map())) }

// Known returns an error unless the host has a row.
func (h Host) Known() error {
	if !slices.Contains(names(), string(h)) {
		return fmt.Errorf("%q is not a host; use one of %s", h, strings.Join(names(), ", "))
	}
	return nil
}

// Fact returns a key of the host's row or, failing that, of Claude Code's.
func (h Host) Fact(key string) gjson.Result {
	return facts().Get(fmt.Sprintf("[hosts.%s.%s,hosts.claude.%[2]s].0", h, key))
}

// fill puts a text and an event's name into a piece of JSON.
func fill(shape, text, event string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return strings.NewReplacer("$EVENT", event, "$TEXT", string(quoted[1:len(quoted)-1])).Replace(shape)
}

// field returns the first value of those that hosts may mean by a name. An empty one counts only if there is no other.
func field(object gjson.Result, name string) (found gjson.Result) {
	for key := range strings.FieldsSeq(facts().Get("fields." + name).Str) {
		if value := object.Get(key); value.Exists() && found.String() == "" {
			found = value
		}
	}
	return found
}

// Loads returns a test of whether the host, started in dir, gives its model a rule itself, or a copy, or imports it.
func (h Host) Loads(dir string) func(*rules.Rule, *rules.Set) bool {
	places := rules.Check{In: strings.Fields(h.Fact("loads").Str)}
	above, follows := h.Fact("above").Bool(), h.Fact("imports").Bool()
	same := func(a, b rules.Clause) bool { return a.Text == b.Text }
	return func(r *rules.Rule, set *rules.Set) bool {
		imports := func(c rules.Clause) bool { return follows && strings.Contains(c.Text, "@"+r.Path) }
		return slices.ContainsFunc(set.Rules, func(own *rules.Rule) bool {
			brings := own.Trigger == rules.AlwaysOn && own.Dir == r.Dir &&
				(slices.EqualFunc(own.Clauses, r.Clauses, same) || slices.ContainsFunc(own.Clauses, imports))
			return (own == r || brings) && (!above || strings.HasPrefix(dir, own.Dir)) && places.Covers(own.Path)
		})
	}
}
