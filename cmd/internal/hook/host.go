// Package hook speaks the dialects of other coding agents' hooks, and edits their settings. hosts.jsonc has the facts.
package hook

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"
	"ruleagent/agent"
	"ruleagent/git"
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

// program is our name in a host's settings, since Cursor's own program is called agent too.
const program = "ruleagent"

const bom = "\uFEFF"

func (h Host) command() string { return program + " hook " + string(h) }

// Installed names the hosts whose settings in the project run our hook. It is an error if they would not find us.
func Installed(w *agent.Workspace) (string, error) {
	hosts := slices.DeleteFunc(names(), func(name string) bool {
		data, _ := os.ReadFile(w.Abs(Host(name).Fact("file").Str)) // most have none
		return !strings.Contains(string(data), Host(name).command())
	})
	list := strings.Join(hosts, ", ")
	if _, err := exec.LookPath(program); err != nil && list != "" {
		return list, fmt.Errorf("the hooks of %s run %s, which is not on your PATH; run `make install`", list, program)
	}
	return cmp.Or(list, "none; `agent hook install HOST` holds another agent to the rules"), nil
}

// Change works out how the host's settings change when our hooks are installed, or else taken out.
func (h Host) Change(w *agent.Workspace, install bool) (git.Change, error) {
	path, outside := w.Rel(w.Abs(h.Fact("file").Str))
	old, _ := os.ReadFile(w.Abs(path)) // Apply refuses a file that is there, and cannot be read
	c := git.Change{Path: path, Old: old, New: old}
	if err := cmp.Or(h.Known(), outside); err != nil || !install && !strings.Contains(string(old), h.command()) {
		return c, err
	}
	text, blank := strings.TrimPrefix(string(old), bom), h.Fact("blank").Str
	mark := strings.TrimSuffix(string(old), text)
	if strings.TrimSpace(text) == "" {
		text = blank
	}
	root, err := hujson.Parse([]byte(text))
	if err == nil && install {
		err = h.install(&root, text)
	} else if err == nil {
		h.uninstall(&root)
	}
	if err != nil {
		return c, fmt.Errorf("%s is left as it is, since it is not the JSON that %s reads (%w); mend it", path, h, err)
	}
	c.New = []byte(mark + root.String())
	if string(c.New) == blank {
		c.New = nil
	}
	return c, nil
}

// install adds our entry to each event that lacks it, with the line end and indentation that the file has.
func (h Host) install(root *hujson.Value, text string) error {
	layout := regexp.MustCompile(`(\r?\n)([ \t]+)`).FindStringSubmatch(text + "\n  ")
	margin := func(depth int) []byte { return []byte(layout[1] + strings.Repeat(layout[2], depth)) }
	hooks := member(root, margin(1), "hooks", &hujson.Object{AfterExtra: margin(1)})
	for event := range strings.FieldsSeq(h.Fact("hooks").Str) {
		entries := member(hooks, margin(2), event, &hujson.Array{AfterExtra: margin(2)})
		list, isList := entries.Value.(*hujson.Array)
		if !isList {
			return fmt.Errorf("it has no place for a list at hooks.%s", event)
		} else if !strings.Contains(entries.String(), h.command()) {
			entry := hujson.Literal(fill(h.Fact("entry").Raw, h.command(), event))
			list.Elements = append(list.Elements, hujson.Value{BeforeExtra: margin(3), Value: entry})
		}
	}
	return nil
}

// member returns the value of an object's key, which it adds if need be. The library's Patch would start no new line.
func member(parent *hujson.Value, margin []byte, key string, empty hujson.ValueTrimmed) *hujson.Value {
	if object, ok := parent.Value.(*hujson.Object); ok && parent.Find("/"+key) == nil {
		name := hujson.Value{BeforeExtra: margin, Value: hujson.String(key)}
		value := hujson.Value{BeforeExtra: []byte(" "), Value: empty}
		object.Members = append(object.Members, hujson.ObjectMember{Name: name, Value: value})
	}
	return cmp.Or(parent.Find("/"+key), &hujson.Value{})
}

// uninstall takes our entries out of a value, and reports whether it is one itself, or held nothing else.
func (h Host) uninstall(v *hujson.Value) bool {
	if !strings.Contains(v.String(), h.command()) {
		return false
	}
	switch parent := v.Value.(type) {
	case *hujson.Array:
		parent.Elements = slices.DeleteFunc(parent.Elements, func(e hujson.Value) bool { return h.uninstall(&e) })
		return len(parent.Elements) == 0
	case *hujson.Object:
		isEntry := v.Find("/command") != nil || v.Find("/bash") != nil
		emptied := func(m hujson.ObjectMember) bool { return h.uninstall(&m.Value) }
		parent.Members = slices.DeleteFunc(parent.Members, emptied)
		return isEntry || len(parent.Members) == 0
	}
	return false
}
