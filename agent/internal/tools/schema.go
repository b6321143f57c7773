package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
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
	schema.AdditionalProperties = nil                                               // some servers refuse the keyword
	for field := range reflect.TypeFor[In]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		for value := range strings.FieldsSeq(field.Tag.Get("enum")) {
			schema.Properties[key].Enum = append(schema.Properties[key].Enum, value)
		}
	}
	encoded, _ := json.Marshal(schema) // a schema always encodes
	return Tool{llm.Tool{Name: name, Schema: encoded}, func(ctx context.Context, v *View, args string) (Action, error) {
		var in In
		if err := decode(name, schema, args, &in); err != nil {
			return Action{}, err
		}
		return prepare(ctx, v, in)
	}}
}

// decode reads a call's arguments, which llm has made sure are an object.
func decode(tool string, schema *jsonschema.Schema, arguments string, in any) error {
	var given map[string]any
	_ = json.Unmarshal([]byte(arguments), &given)
	for key, value := range given {
		if property := schema.Properties[key]; value != nil && property != nil {
			given[key] = coerce(value, property.Type)
		} else if value != nil {
			return fmt.Errorf("%s has no argument %q; it takes %s", tool, key, strings.Join(schema.PropertyOrder, ", "))
		}
	}
	if slices.ContainsFunc(schema.Required, func(key string) bool { return given[key] == nil }) {
		return fmt.Errorf("%s needs the arguments %s", tool, strings.Join(schema.Required, ", "))
	}
	data, _ := json.Marshal(given) // it came from JSON
	if err := json.Unmarshal(data, in); err != nil {
		return fmt.Errorf("the arguments do not fit %s: %w", tool, err)
	}
	return nil
}

// coerce gives a value its schema's type: models often quote numbers, unquote strings and give one string for a list.
func coerce(value any, kind string) any {
	text, isString := value.(string)
	if !isString {
		data, _ := json.Marshal(value) // it came from JSON
		text = string(data)
	}
	switch {
	case kind == "integer":
		n, _ := strconv.ParseFloat(text, 64)
		return int(min(max(n, 0), 1<<30))
	case kind == "boolean":
		return strings.EqualFold(text, "true")
	case kind == "array" && isString:
		return []string{text}
	case kind == "array":
		return value
	}
	return text
}
