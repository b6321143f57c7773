// Package tools holds what the model can call. A tool looks at a read-only View and says what it wants done, as an
// Action. It never asks, writes or records: that is the gate's work.
package tools

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/llm"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

type Tool struct {
	llm.Tool
	Prepare func(ctx context.Context, v *View, arguments string) (Action, error)
}

//go:embed descriptions.toml
var descriptions string

// Builtin returns the tools that a mode can offer. confined says whether commands are meant to run in the sandbox.
func Builtin(confined bool) []Tool {
	all := []Tool{
		define("read", read), define("list", list), define("grep", grep), define("git", askGit),
		define("load_rule", loadRule), define("why", why), define("edit", edit), define("write", write),
		define("shell", runShell), define("job", job), define("rule", changeRule),
	}
	var described map[string]string
	_, _ = toml.Decode(descriptions, &described) // the golden transcripts hold them all
	described["rule"] += check.Forms()
	described["shell"] += described[map[bool]string{true: "confined", false: "unconfined"}[confined]]
	for i := range all {
		all[i].Description = described[all[i].Name]
	}
	return all
}

// View is all that a tool can see.
type View struct {
	*workspace.Workspace
	Rules func(pending ...rules.Use) workspace.View
	Sent  *rules.Resolution        // the rules of the last request
	Seen  func(path string) string // the digest of what the model was shown; DIGEST:N for only N first lines
	Fresh func(path string) bool   // it was read in this step, so the model has yet to see the result
	Shown func(text string) string // a text as the model would get it, with secrets hidden
	Limit int                      // bytes in one result
	Held  map[string][]byte        // by path, what the turn's held writes would have written
	Job   func(ctx context.Context, id int, stop bool) (report string, err error)
	Why   func(ctx context.Context, topic string, now *rules.Resolution) (forUser, forModel string, err error)
}

// Action is what a tool wants done. With neither a Change nor a Command, it only reads.
type Action struct {
	About string      // what the call is on, for the user
	Uses  []rules.Use // the files and rules that it names; they bring their rules even if the call fails

	Change *git.Change // a file to write
	Rule   bool        // that file holds a rule, wherever it lies
	Blind  error       // the write would replace text that the model has not seen, and this says what to do

	Command  *Command
	Secret   string // a file that it would show, and that looks secret
	External bool   // it is another program's tool, which may change anything

	// Run gives the result once the gate has let the action through and made its change.
	Run func(ctx context.Context) (Result, error)
}

type Result struct {
	Text   string            // for the model
	Seen   map[string]string // what it then knows of files
	Images []llm.Image
	Uses   []rules.Use
	Why    string        // for the user: recorded facts about a rule
	Checks []rules.Check // of a rule that was written, which may need trust
}

// Refusal is a no on principle, as opposed to a failure.
type Refusal struct{ Err error }

func (r Refusal) Error() string { return r.Err.Error() }
func (r Refusal) Unwrap() error { return r.Err }

// known is the Run of an action whose result is known beforehand.
func (r Result) known(context.Context) (Result, error) { return r, nil }

// External makes a tool of another program's, such as an MCP server's.
func External(tool llm.Tool, readOnly bool, call func(ctx context.Context, arguments string) (string, error)) Tool {
	return Tool{tool, func(_ context.Context, _ *View, arguments string) (Action, error) {
		run := func(ctx context.Context) (Result, error) {
			output, err := call(ctx, arguments)
			return Result{Text: output}, err
		}
		return Action{About: text.Clip(arguments, 200), External: !readOnly, Run: run}, nil
	}}
}

// define makes a tool of a function. The schema comes from its input's type: a field with omitempty is optional, the
// jsonschema tag describes it, and the enum tag lists its values.
func define[In any](name string, prepare func(context.Context, *View, In) (Action, error)) Tool {
	schema, _ := jsonschema.For[In](nil) // a bad type fails every test
	for field := range reflect.TypeFor[In]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := schema.Properties[key]
		if len(property.Types) == 2 { // null and the type proper, and some servers refuse a list of types
			property.Type, property.Types = property.Types[1], nil
		}
		for value := range strings.FieldsSeq(field.Tag.Get("enum")) {
			property.Enum = append(property.Enum, value)
		}
	}
	sent := *schema
	sent.AdditionalProperties = nil   // some servers refuse the keyword
	encoded, _ := json.Marshal(&sent) // a schema always encodes
	return Tool{llm.Tool{Name: name, Schema: encoded}, func(ctx context.Context, v *View, args string) (Action, error) {
		var in In
		if err := decode(schema, args, &in); err != nil {
			takes := strings.Join(schema.PropertyOrder, ", ")
			return Action{}, fmt.Errorf("the arguments do not fit %s, which takes %s: %w", name, takes, err)
		}
		return prepare(ctx, v, in)
	}}
}

// decode reads a call's arguments, which llm has made sure are an object. A null counts as left out, and a value is
// read as its property's type: models quote numbers, unquote strings and give one string for a list.
func decode(schema *jsonschema.Schema, arguments string, in any) error {
	given := map[string]any{}
	for key, value := range gjson.Parse(arguments).Map() {
		as := map[string]any{"string": value.String(), "integer": min(max(value.Float(), 0), 1<<30),
			"boolean": value.Bool(), "array": gjson.Get("["+value.Raw+"]", "@flatten").Value()}
		if value.Type != gjson.Null {
			given[key] = as[cmp.Or(schema.Properties[key], schema).Type]
		}
	}
	resolved, _ := schema.Resolve(nil) // it has no references
	data, _ := json.Marshal(given)     // it came from JSON
	return cmp.Or(resolved.Validate(given), json.Unmarshal(data, in))
}
