package llm

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"
)

// ErrNotJSON means that the model answered, but with no object of the shape that Ask described.
var ErrNotJSON = errors.New("its answer was not the JSON asked for")

// Ask has a model answer with a T, which is a struct. refine, if not nil, may narrow the schema made from T.
// Servers may ignore a schema, so the caller must still check the values. The usage counts even with ErrNotJSON.
func Ask[T any](ctx context.Context, m Model, messages []Message, refine func(*jsonschema.Schema)) (T, Usage, error) {
	var none T
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		return none, Usage{}, err
	}
	makeStrict(schema)
	if refine != nil {
		refine(schema)
	}
	encoded, err := json.Marshal(schema)
	if err != nil {
		return none, Usage{}, err
	}
	reply, err := m.Complete(ctx, Request{Messages: messages, Schema: encoded}, nil)
	if err != nil {
		return none, reply.Usage, err
	}
	for _, found := range objectsIn(reply.Message.Content) {
		members := gjson.Parse(strings.ToLower(string(found))).Map() // encoding/json ignores letter case too
		missing := func(key string) bool { return members[strings.ToLower(key)].Type == gjson.Null }
		var answer T
		if !slices.ContainsFunc(schema.Required, missing) && json.Unmarshal(found, &answer) == nil {
			return answer, reply.Usage, nil
		}
	}
	return none, reply.Usage, ErrNotJSON
}

// makeStrict requires every property, as OpenAI's strict mode does, and lets nothing be null.
func makeStrict(s *jsonschema.Schema) {
	if len(s.Types) == 2 { // null, and the type proper
		s.Type, s.Types = s.Types[1], nil
	}
	s.Required = slices.Clone(s.PropertyOrder)
	for _, property := range s.Properties {
		makeStrict(property)
	}
	if s.Items != nil {
		makeStrict(s.Items)
	}
}

// objectsIn returns the outermost JSON objects in a text, whatever prose or fences stand around them.
func objectsIn(text string) (objects []json.RawMessage) {
	for strings.Contains(text, "{") {
		text = text[strings.Index(text, "{"):]
		var object json.RawMessage
		err := json.NewDecoder(strings.NewReader(text)).Decode(&object)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			text = text[max(1, syntax.Offset-1):] // not from the next brace, which would take quadratic time
			continue
		}
		if err != nil {
			break
		}
		objects, text = append(objects, object), text[len(object):]
	}
	return objects
}
