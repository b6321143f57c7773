package rules

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

func triggerNamed(word string) Trigger { return table().Triggers[squeeze(word)] }

func modeNamed(word string) string { return table().Modes[squeeze(word)] }

// applyHeader gives a rule what its header means in a dialect, and reports whatever it says to no effect.
func (r *Rule) applyHeader(h header, dialect *format) {
	if h.repair != "" {
		r.warn(h.start+1, "header", "%s", h.repair)
	}
	for _, f := range h.fields {
		switch {
		case f.text == "":
		case among("alwaysapply disablemodelinvocation disabled invokable", f.key) && !f.yes() && !f.no():
			r.warn(f.line, "header", "%q is neither true nor false, so the key is ignored; write one of them", f.text)
		case slices.Contains(scopeKeys, f.key) && f.text != h.field(f.key).text:
			r.warn(f.line, "header", "this key is given again on line %d, which is the one used; keep one", h.field(f.key).line)
		case f.key == "regex":
			r.warn(f.line, "scope-ignored", "regex is not tested, so the rule applies whatever a file holds; narrow it with globs")
		}
	}
	r.Name = cmp.Or(h.field("name").text, r.Name)
	r.Description = h.field("description").text
	if h.has("whentouse") {
		r.Description = strings.TrimSpace(r.Description + " " + h.field("whentouse").text)
	}
	if h.field("enabled").no() || h.field("disabled").yes() {
		r.off = "its header turns it off"
	}
	r.modelOnly = h.field("userinvocable").no()
	r.readGlobs(h)
	signs := r.readSigns(h)
	heeded := slices.IndexFunc(dialect.Heeds, func(name string) bool { return signs[name].shown })
	r.Trigger = cmp.Or(Trigger(dialect.Otherwise), AlwaysOn)
	if h.field("invokable").yes() { // Continue's mark for a prompt
		r.Trigger = Manual
	} else if heeded >= 0 {
		r.Trigger = signs[dialect.Heeds[heeded]].means
	}
	r.readModes(h)
	if r.broken == "" && (r.Trigger == FileGlob || r.Skill() && signs["paths"].shown) {
		r.compileGlobs(h.field(globKeys...).line)
	}
	r.checkTrigger(h, signs, dialect)
}

// sign is something that a header may say about when its rule applies. Tools heed different ones, in different orders.
type sign struct {
	shown bool
	means Trigger
}

func (r *Rule) readSigns(h header) map[string]sign {
	word, apply := h.field(triggerKeys...), h.field("alwaysapply")
	named := triggerNamed(word.text) != "" || word.text != "" && (word.key != "type" || r.row().AnyType)
	return map[string]sign{
		"named":     {named, cmp.Or(triggerNamed(word.text), ModelDecision)},
		"always":    {apply.yes(), AlwaysOn},
		"not":       {apply.no(), Manual},
		"unscoped":  {!named && !apply.no() && len(r.Globs) == 0, AlwaysOn},
		"catch-all": {len(r.Globs) == 1 && among("* ** **/*", r.Globs[0]), AlwaysOn},
		"globs":     {len(r.Globs) > 0, FileGlob},
		"paths":     {len(r.Globs) > 0 && h.has("paths"), FileGlob},
		"described": {r.Description != "", ModelDecision},
		"user-only": {h.field("disablemodelinvocation").yes(), Manual},
	}
}

// checkTrigger reports a trigger that lacks what it needs, or that is not the one which the header seems to ask for.
func (r *Rule) checkTrigger(h header, signs map[string]sign, dialect *format) {
	word, named := h.field(triggerKeys...), signs["named"]
	line := cmp.Or(word.line, h.field(scopeKeys...).line, 1)
	someFiles := slices.ContainsFunc(r.Globs, func(g string) bool { return strings.Trim(g, "*/") != "" })
	narrow := !signs["always"].shown && named.means != AlwaysOn && (named.shown || signs["not"].shown || someFiles)
	switch {
	case r.broken != "":
	case r.Trigger == FileGlob && len(r.Globs) == 0:
		r.fail(line, "no-globs", `it is a file_glob rule with no pattern; add a line such as globs: "**/*.go"`)
	case r.Trigger == ModelDecision && named.shown && triggerNamed(word.text) == "" && !r.Skill():
		r.Description = cmp.Or(r.Description, strings.TrimSpace(word.text+": "+r.title()))
		r.warn(line, "unknown-trigger", "%q is not a trigger, so the rule is treated as model_decision; "+
			"use always_on, model_decision, file_glob or manual", word.text)
	case r.Trigger == ModelDecision && r.Description == "":
		r.Description = r.title()
		r.warn(line, "no-description", "it has no description, so it is chosen by %q alone; add a description "+
			"that says when it applies", r.Description)
	case r.Trigger == AlwaysOn && narrow:
		advice := "move it to .qoder/rules to scope it"
		if slices.Contains(dialect.Heeds, "paths") {
			advice = "list its patterns under paths:"
		}
		r.warn(line, "scope-ignored", "%s does not read this way of scoping a rule here, so it is always on; %s",
			r.Format, advice)
	case r.Trigger == Manual && !named.shown && signs["not"].shown && len(r.Globs) > 0:
		r.warn(line, "scope-ignored", "alwaysApply: false makes this rule manual in spite of its patterns; "+
			"write trigger: file_glob to use them")
	}
}

func (r *Rule) readGlobs(h header) {
	f := h.field(globKeys...)
	globs, err := f.list()
	alias, starred := strings.CutPrefix(f.text, "*") // or a pattern, if no key defines that name
	defines := func(f field) bool { return strings.HasPrefix(f.raw[0]+" ", "&"+alias+" ") }
	if strings.HasPrefix(f.text, "&") || starred && slices.ContainsFunc(h.fields, defines) {
		err = errors.New("they use a YAML anchor or alias, which is not expanded")
	}
	if err != nil {
		r.fail(f.line, "header", `its patterns cannot be read: %v; write them as globs: ["*.go", "docs/**"]`, err)
		return
	}
	r.Globs = append(r.Globs, globs...)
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
	for _, mark := range r.row().ModeAfter {
		_, rest, named := strings.Cut(r.Path, mark)
		word, _, _ := strings.Cut(rest, "/")
		if mode := modeNamed(word); mode != "" {
			r.modes = []string{mode}
		} else if named {
			r.modes, r.Trigger = nil, Manual
		}
	}
	excluded := squeeze(h.field("excludeagent").text) // Copilot's names for its products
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
		if r.row().AnyDepth && !startsWithAny(g, "/!") {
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
	if h.has(globKeys...) || r.Trigger == ModelDecision && h.has(triggerKeys...) {
		return
	}
	for _, f := range h.fields {
		const unknown = "this key is not one that scopes a rule, so %s; name it %s"
		switch value := squeeze(strings.Trim(f.text, `[]"- `)); {
		case f.known():
		case globLike().MatchString(f.text) && r.Trigger == AlwaysOn:
			r.warn(f.line, "scope-ignored", unknown, "the rule is always on", "paths")
		case f.key == "mode" && modeNamed(value) != "" && !h.has("modes"):
			r.warn(f.line, "scope-ignored", unknown, "it is ignored", "modes")
		case among("manual modeldecision fileglob", value) && !h.has("trigger"):
			r.warn(f.line, "scope-ignored", unknown, "it is ignored", "trigger")
		}
	}
	if len(r.Clauses) > 0 && strings.HasPrefix(r.Clauses[0].Text, "+++") {
		r.warn(r.Clauses[0].Line, "header", "a TOML header is not read, so it is text and the rule is %s; "+
			"write key: value lines between two --- lines", r.Trigger)
	}
	for i, line := range lines[:min(len(lines), h.end+10)] {
		key, value, ok := cutKey(line)
		if value == "" && i+1 < len(lines) {
			value = lines[i+1]
		}
		if ok && !h.has(triggerKeys...) && (field{key: key, raw: []string{value}}).read().scopes() {
			r.warn(i+1, "scope-ignored", "this line is outside the header, so it is text and the rule is %s; "+
				"put the header first in the file, between two --- lines", r.Trigger)
			return
		}
	}
}
