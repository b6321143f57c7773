package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"
	"ruleagent/llm"
)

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
