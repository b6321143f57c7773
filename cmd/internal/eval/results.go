package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
)

// result is what came of one case in one arm. It keeps the whole output, so that scoring needs no model.
type result struct {
	Key, Model, Arm, Case string
	Status                int
	Output                string
	Rules                 []rule   `json:",omitempty"` // what the router chose from
	Done                  bool     `json:",omitempty"` // a compliance task's success
	Broken                []string `json:",omitempty"` // and the clauses that it broke
}

type rule struct {
	Name, Path, Trigger, Description, Status string
	Chars                                    int
}

// key changes with the case's text, so that an edited case runs again.
func key(model, arm string, e example) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %#v", model, arm, e)))[:16]
}

// save appends in one write, so that several processes can share the file.
func save(r result) error {
	f, err := os.OpenFile(*out+"/results.jsonl", os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(f).Encode(r), f.Close())
}

func savedResults() map[string]result {
	data, _ := os.ReadFile(*out + "/results.jsonl") // a first run has none
	saved := map[string]result{}
	for _, r := range decodeLines[result](string(data)) {
		saved[r.Key] = r
	}
	return saved
}

// decodeLines skips a line that is not JSON, such as one that an interrupt cut short.
func decodeLines[T any](text string) (values []T) {
	for line := range strings.Lines(text) {
		var value T
		if json.Unmarshal([]byte(line), &value) == nil {
			values = append(values, value)
		}
	}
	return values
}
