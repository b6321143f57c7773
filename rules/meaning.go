package rules

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// applyHeader gives a rule what its header means in a dialect, and reports whatever it says to no effect.
func (r *Rule) applyHeader(h header, dialect *format) {
	if h.repair != "" {
		r.warn(h.start+1, "header", "%s", h.repair)
	}
	r.Name = cmp.Or(h.field("name").text(), r.Name)
	r.Description = h.field("description").text()
	if more := h.field("whentouse").text(); more != "" {
		r.Description = strings.TrimSpace(r.Description + " " + more)
	}
	s := r.readSigns(h)
	r.Trigger = dialect.trigger(s)
	r.readModes(h)
	if r.flag(h, "enabled", false) || r.flag(h, "disabled", true) {
		r.off = "its header turns it off"
	}
	r.modelOnly = r.flag(h, "userinvocable", false)
	if r.flag(h, "invokable", true) { // Continue's mark for a prompt
		r.Trigger = Manual
	}
	for _, key := range scopeKeys {
		used := h.field(key)
		differs := func(f field) bool { return f.key == key && f.text() != "" && f.text() != used.text() }
		if i := slices.IndexFunc(h.fields, differs); used != nil && i >= 0 {
			r.warn(h.fields[i].line, "header", "this key is given again on line %d, which is the one used; keep one", used.line)
		}
	}
	if f := h.field("regex"); f != nil {
		r.warn(f.line, "scope-ignored", "regex is not tested, so the rule applies whatever a file holds; narrow it with globs")
	}
	if r.broken == "" && (r.Trigger == FileGlob && len(r.Globs) > 0 || r.Skill() && s.globKey == "paths") {
		r.compileGlobs(h.field(globKeys...).line)
	}
	r.checkTrigger(cmp.Or(h.field(triggerKeys...), h.field(scopeKeys...), &field{line: 1}).line, s, dialect)
}

// checkTrigger reports a trigger that lacks what it needs, or that is not the one which the header seems to ask for.
func (r *Rule) checkTrigger(line int, s signs, dialect *format) {
	switch {
	case r.broken != "":
	case r.Trigger == FileGlob && len(r.Globs) == 0:
		r.fail(line, "no-globs", `it is a file_glob rule with no pattern; add a line such as globs: "**/*.go"`)
	case r.Trigger == ModelDecision && s.invented != "" && !r.Skill():
		r.Description = cmp.Or(r.Description, strings.TrimSpace(s.invented+": "+r.title()))
		r.warn(line, "unknown-trigger", "%q is not a trigger, so the rule is treated as model_decision; "+
			"use always_on, model_decision, file_glob or manual", s.invented)
	case r.Trigger == ModelDecision && r.Description == "":
		r.Description = r.title()
		r.warn(line, "no-description", "it has no description, so it is chosen by %q alone; add a description "+
			"that says when it applies", r.Description)
	case r.Trigger == AlwaysOn && s.narrow():
		advice := "move it to .qoder/rules to scope it"
		if dialect.trigger(signs{globKey: "paths"}) == FileGlob {
			advice = "list its patterns under paths:"
		}
		r.warn(line, "scope-ignored", "%s does not read this way of scoping a rule here, so it is always on; %s",
			r.Format, advice)
	case r.Trigger == Manual && s.named == "" && s.not && len(r.Globs) > 0:
		r.warn(line, "scope-ignored", "alwaysApply: false makes this rule manual in spite of its patterns; "+
			"write trigger: file_glob to use them")
	}
}

func (r *Rule) readSigns(h header) (s signs) {
	for _, key := range triggerKeys {
		word := h.field(key).text()
		s.named = cmp.Or(s.named, triggerNamed(word))
		if s.named == "" && word != "" && (key != "type" || r.row().anyType) {
			s.named, s.invented = ModelDecision, word
		}
	}
	s.always, s.not = r.flag(h, "alwaysapply", true), r.flag(h, "alwaysapply", false)
	s.userOnly, s.described = r.flag(h, "disablemodelinvocation", true), r.Description != ""
	if f := h.field(globKeys...); f != nil {
		globs, err := f.list()
		alias, starred := strings.CutPrefix(f.text(), "*") // or a pattern, if no key defines that name
		defines := func(f field) bool { return strings.HasPrefix(f.raw[0]+" ", "&"+alias+" ") }
		if strings.HasPrefix(f.text(), "&") || starred && slices.ContainsFunc(h.fields, defines) {
			err = errors.New("they use a YAML anchor or alias, which is not expanded")
		}
		if err != nil {
			r.fail(f.line, "header", "its patterns cannot be read: %v; write them as globs: [\"*.go\", \"docs/**\"]", err)
		} else if len(globs) > 0 {
			r.Globs, s.globs, s.globKey = globs, globs, f.key
		}
	}
	return s
}

func (r *Rule) flag(h header, key string, want bool) bool {
	f := h.field(key)
	value, ok := f.flag()
	if f != nil && !ok && want {
		r.warn(f.line, "header", "%q is neither true nor false, so the key is ignored; write one of them", f.text())
	}
	return ok && value == want
}

func (r *Rule) readModes(h header) {
	f := h.field("modes")
	words, err := f.list()
	if err != nil {
		r.fail(f.line, "header", "its modes cannot be read: %v; write modes: [plan]", err)
	}
	for _, word := range words {
		if mode := modeNamed(word); mode != "" {
			r.modes = append(r.modes, mode)
		} else {
			r.fail(f.line, "header", "%q is not a mode; use agent, plan, chat or review", word)
		}
	}
	for _, mark := range r.row().modeAfter {
		_, rest, named := strings.Cut(r.Path, mark)
		word, _, _ := strings.Cut(rest, "/")
		if mode := modeNamed(word); mode != "" {
			r.modes = []string{mode}
		} else if named {
			r.modes, r.Trigger = nil, Manual
		}
	}
	excluded := squeeze(h.field("excludeagent").text()) // Copilot's names for its products
	r.notInReview = strings.Contains(excluded, "codereview")
	if strings.Contains(excluded, "codingagent") || strings.Contains(excluded, "cloudagent") {
		r.modes = []string{"review"}
	}
	if slices.Equal(r.modes, []string{"plan"}) {
		r.Scope = Plan
	}
}

var runTogether = lazy(`\*[^{}(),]*[\s;；，、|][^{}(),]*\*`)

func (r *Rule) compileGlobs(line int) {
	for _, g := range r.Globs {
		if runTogether().MatchString(g) {
			r.warn(line, "glob", "%q is read as one pattern; if it is several, put commas between them", shorten(g, 60))
		}
		if r.row().anyDepth && !startsWithAny(g, "/!") {
			g = "**/" + g
		}
		r.patterns = append(r.patterns, g)
	}
	var err error
	r.matcher, err = compile(r.patterns)
	if err != nil {
		r.fail(line, "glob", "%v", err)
	}
}

// title is the first line of the text, which stands in for a description.
func (r *Rule) title() string {
	if i := slices.IndexFunc(r.Clauses, func(c Clause) bool { return c.Kind == Heading }); i >= 0 {
		return shorten(strings.Trim(r.Clauses[i].Prose(), "#=- "), 120)
	}
	return r.Name
}

// findStrayScope warns of a scope that is not in effect: just outside the header, or under a key that no tool reads.
func (r *Rule) findStrayScope(h header, lines []string) {
	if h.field(globKeys...) != nil || r.Trigger == ModelDecision && h.field(triggerKeys...) != nil {
		return
	}
	for _, f := range h.fields {
		const unknown = "this key is not one that scopes a rule, so %s; name it %s"
		switch value := squeeze(strings.Trim(f.text(), `[]"- `)); {
		case f.known():
		case globLike().MatchString(f.text()) && r.Trigger == AlwaysOn:
			r.warn(f.line, "scope-ignored", unknown, "the rule is always on", "paths")
		case f.key == "mode" && modeNamed(value) != "" && h.field("modes") == nil:
			r.warn(f.line, "scope-ignored", unknown, "it is ignored", "modes")
		case slices.Contains([]string{"manual", "modeldecision", "fileglob"}, value) && h.field("trigger") == nil:
			r.warn(f.line, "scope-ignored", unknown, "it is ignored", "trigger")
		}
	}
	if len(r.Clauses) > 0 && strings.HasPrefix(r.Clauses[0].Text, "+++") {
		r.warn(r.Clauses[0].Line, "header", "a TOML header is not read, so it is text and the rule is %s; "+
			"write key: value lines between two --- lines", r.Trigger)
	}
	for i, line := range lines[:min(len(lines), h.end+10)] {
		key, value, ok := cutKey(strings.TrimSpace(line))
		if value == "" && i+1 < len(lines) {
			value = lines[i+1]
		}
		if f := (field{key, i + 1, []string{value}}); ok && h.field(triggerKeys...) == nil && f.scopes() {
			r.warn(f.line, "scope-ignored", "this line is outside the header, so it is text and the rule is %s; "+
				"put the header first in the file, between two --- lines", r.Trigger)
			return
		}
	}
}
