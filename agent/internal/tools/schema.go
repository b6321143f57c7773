package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"ruleagent/llm"
)

// define makes a tool of a function. The schema comes from its input's type: a field with omitempty is optional, the
// jsonschema tag describes it, and the enum tag lists its values.
func define[In any](name string, prepare func(context.Context, *View, In) (Action, error)) Tool {
	word := &jsonschema.Schema{Type: "string"}
	neverNull := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[*string](): word, reflect.TypeFor[[]string](): {Type: "array", Items: word},
	}
	schema, _ := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: neverNull}) // a bad type fails every test
	for field := range reflect.TypeFor[In]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		for value := range strings.FieldsSeq(field.Tag.Get("enum")) {
			schema.Properties[key].Enum = append(schema.Properties[key].Enum, value)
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

// decode reads a call's arguments, which llm has made sure are an object. A null counts as left out.
func decode(schema *jsonschema.Schema, arguments string, in any) error {
	var given map[string]any
	_ = json.Unmarshal([]byte(arguments), &given)
	maps.DeleteFunc(given, func(_ string, value any) bool { return value == nil })
	resolved, _ := schema.Resolve(nil) // it has no references
	return cmp.Or(resolved.Validate(given), json.Unmarshal([]byte(arguments), in))
}
