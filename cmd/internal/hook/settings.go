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
	hosts := slices.DeleteFunc(slices.Clone(Names), func(name string) bool {
		data, _ := os.ReadFile(w.Abs(Host(name).Fact("file").Str)) // most have none
		return !strings.Contains(string(data), Host(name).command())
	})
	list := strings.Join(hosts, ", ")
	if _, err := exec.LookPath(program); err != nil && list != "" {
		return list, fmt.Errorf("the hooks of %s run %s, which is not on your PATH; `make install` adds it", list, program)
	}
	return cmp.Or(list, "none; `agent hook install HOST` holds another agent to the rules"), nil
}

// Change works out how the host's settings change when our hooks are installed, or else taken out.
func (h Host) Change(w *agent.Workspace, install bool) (c git.Change, err error) {
	c.Path, err = w.Rel(w.Abs(h.Fact("file").Str))
	if err == nil {
		c.Old, err = os.ReadFile(w.Abs(c.Path))
	}
	if err != nil && !os.IsNotExist(err) {
		return c, err
	}
	text, marked := strings.CutPrefix(string(c.Old), bom)
	if strings.TrimSpace(text) == "" {
		text = h.Fact("blank").Str
	}
	root, err := hujson.Parse([]byte(text))
	if install && err == nil {
		err = h.install(&root, text)
	} else if err == nil {
		h.uninstall(&root)
	}
	if err != nil {
		return c, fmt.Errorf("%s is left as it is, since it is not the JSON that %s reads (%w); mend it", c.Path, h, err)
	}
	if root.String() != h.Fact("blank").Str {
		c.New = []byte(map[bool]string{true: bom}[marked] + root.String())
	}
	return c, nil
}

// install adds our entry to each event that lacks it, in the indentation and line ends of the file's text.
func (h Host) install(root *hujson.Value, text string) error {
	first, rest, _ := strings.Cut(text, "\n")
	newline := first[len(strings.TrimSuffix(first, "\r")):] + "\n"
	indent := cmp.Or(rest[:len(rest)-len(strings.TrimLeft(rest, " \t"))], "  ")
	add := func(parent *hujson.Value, depth int, key, value string) error {
		margin := newline + strings.Repeat(indent, depth)
		var laidOut bytes.Buffer
		_ = json.Indent(&laidOut, []byte(value), "", indent) // the tests use every entry
		item, _ := hujson.Parse([]byte(strings.ReplaceAll("\n"+laidOut.String(), "\n", margin)))
		closing := hujson.Extra(strings.TrimSuffix(margin, indent))
		if object, ok := parent.Value.(*hujson.Object); ok && key != "" {
			name := hujson.Value{BeforeExtra: item.BeforeExtra, Value: hujson.String(key)}
			item.BeforeExtra = hujson.Extra(" ")
			object.Members = append(object.Members, hujson.ObjectMember{Name: name, Value: item})
			object.AfterExtra = hujson.Extra(cmp.Or(string(object.AfterExtra), string(closing)))
		} else if array, ok := parent.Value.(*hujson.Array); ok && key == "" {
			array.Elements = append(array.Elements, item)
		} else {
			return fmt.Errorf("%.40s has no place for hooks", strings.TrimSpace(parent.String()))
		}
		return nil
	}
	var err error
	if root.Find("/hooks") == nil {
		err = add(root, 1, "hooks", "{}")
	}
	for event := range strings.FieldsSeq(h.Fact("hooks").Str) {
		entry := fill(h.Fact("entry").Raw, h.command(), event)
		switch list := root.Find("/hooks/" + event); {
		case err != nil:
		case list == nil:
			err = add(root.Find("/hooks"), 2, event, "["+entry+"]")
		case !strings.Contains(list.String(), h.command()):
			err = add(list, 3, "", entry)
		}
	}
	return err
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
		parent.Members = slices.DeleteFunc(parent.Members, func(m hujson.ObjectMember) bool { return h.uninstall(&m.Value) })
		return isEntry || len(parent.Members) == 0
	}
	return false
}
