package main

import (
	"cmp"
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
)

func runRouting(w workspace, e example, r *result) error {
	if err := cmp.Or(w.copyDemo(), w.agent(r, "rules")); err != nil {
		return err
	}
	var listed struct{ Rules []rule }
	if err := json.Unmarshal([]byte(r.Output), &listed); err != nil {
		return err
	}
	r.Rules = slices.DeleteFunc(listed.Rules, func(x rule) bool { return x.Trigger != "model_decision" })
	// Naming any model_decision rule makes the test call the router. Its verdict is not used, only what loaded.
	test, _ := json.Marshal([]map[string]any{{"message": e.Message, "after": e.After, "load": []string{"performance"}}})
	file := string(w) + "/case.yaml"
	if err := os.WriteFile(file, test, 0o600); err != nil {
		return err
	}
	return w.agent(r, "rules", "test", file)
}

func scoreRouting(e example, r result, add adder) {
	var answer struct{ Cases []struct{ Loaded []string } }
	_ = json.Unmarshal([]byte(r.Output), &answer) // a failed router leaves no cases, and the product loads everything
	said := stems(e.Message + " " + strings.Join(e.After, " "))
	wasSaid := func(stem string) bool { return slices.Contains(said, stem) }
	for _, x := range r.Rules {
		needed := slices.Contains(e.Load, x.Name)
		score := func(arm string, loaded bool) {
			add(arm, "recall", loaded, count(needed))
			add(arm, "precision", needed, count(loaded))
			add(arm, "context saved", !loaded, x.Chars)
		}
		score("router", len(answer.Cases) == 0 || slices.Contains(answer.Cases[0].Loaded, x.Name))
		score("keyword match", slices.ContainsFunc(stems(x.Name+" "+x.Description), wasSaid))
		score("load everything", true)
	}
	add("router", "valid answer", len(answer.Cases) > 0, 1)
}

var stem = regexp.MustCompile(`\b[a-z]{4}`)

func stems(text string) []string { return stem.FindAllString(strings.ToLower(text), -1) }
