package hook

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"ruleagent/agent"
	"ruleagent/git"
)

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
