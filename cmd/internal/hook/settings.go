package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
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
func (h Host) Change(w *agent.Workspace, install bool) (c git.Change, err error) {
	c.Path, err = w.Rel(w.Abs(h.Fact("file").Str))
	c.Old, _ = os.ReadFile(w.Abs(c.Path)) // Apply refuses a file that is there, and cannot be read
	c.New = c.Old
	if err != nil || !install && !bytes.Contains(c.Old, []byte(h.command())) {
		return c, err
	}
	text, blank := strings.TrimPrefix(string(c.Old), bom), h.Fact("blank").Str
	mark := string(c.Old[:len(c.Old)-len(text)])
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
		return c, fmt.Errorf("%s is left as it is, since it is not the JSON that %s reads (%w); mend it", c.Path, h, err)
	}
	c.New = []byte(mark + root.String())
	if string(c.New) == blank {
		c.New = nil
	}
	return c, nil
}

// install adds our entry to each event that lacks it.
func (h Host) install(root *hujson.Value, text string) (err error) {
	if root.Find("/hooks") == nil {
		err = add(root, "hooks", laidOut("{}", text, 1))
	}
	for event := range strings.FieldsSeq(h.Fact("hooks").Str) {
		entry, list := fill(h.Fact("entry").Raw, h.command(), event), root.Find("/hooks/"+event)
		if err == nil && list == nil {
			err = add(root.Find("/hooks"), event, laidOut("["+entry+"]", text, 2))
		} else if err == nil && !strings.Contains(list.String(), h.command()) {
			err = add(list, "", laidOut(entry, text, 3))
		}
	}
	return err
}

// laidOut returns a value that begins on a new line, at some depth, with the indentation and line ends of a file.
func laidOut(value, file string, depth int) hujson.Value {
	first, rest, _ := strings.Cut(file, "\n")
	indent := cmp.Or(rest[:len(rest)-len(strings.TrimLeft(rest, " \t"))], "  ")
	margin := first[len(strings.TrimSuffix(first, "\r")):] + "\n" + strings.Repeat(indent, depth)
	lines := bytes.NewBufferString("\n")
	_ = json.Indent(lines, []byte(value), "", indent) // the tests use every entry
	parsed, _ := hujson.Parse([]byte(strings.NewReplacer("\n", margin, "{}", "{"+margin+"}").Replace(lines.String())))
	return parsed
}

// add appends to an object or, with no key, to a list. The library's Patch would not keep the item's layout.
func add(parent *hujson.Value, key string, item hujson.Value) error {
	if object, ok := parent.Value.(*hujson.Object); ok && key != "" {
		name := hujson.Value{BeforeExtra: item.BeforeExtra, Value: hujson.String(key)}
		item.BeforeExtra = hujson.Extra(" ")
		object.Members = append(object.Members, hujson.ObjectMember{Name: name, Value: item})
	} else if list, ok := parent.Value.(*hujson.Array); ok && key == "" {
		list.Elements = append(list.Elements, item)
	} else {
		return fmt.Errorf("%.40s has no place for hooks", strings.TrimSpace(parent.String()))
	}
	return nil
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
