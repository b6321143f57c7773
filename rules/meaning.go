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
	if h.titled {
		r.report(h.start+1, "header below text")
	} else if h.open {
		r.report(h.start+1, "header unclosed")
	}
	for _, f := range h.fields {
		switch {
		case f.text == "":
		case among("alwaysapply disablemodelinvocation disabled invokable", f.key) && !f.yes() && !f.no():
			r.report(f.line, "header flag", f.text)
		case slices.Contains(scopeKeys, f.key) && f.text != h.field(f.key).text:
			r.report(f.line, "header key twice", h.field(f.key).line)
		case f.key == "regex":
			r.report(f.line, "scope-ignored regex")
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
	r.Globs = append(r.Globs, r.readList(h, globKeys...)...)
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
		r.report(line, "no-globs")
	case r.Trigger == ModelDecision && named.shown && triggerNamed(word.text) == "" && !r.Skill():
		r.Description = cmp.Or(r.Description, strings.TrimSpace(word.text+": "+r.title()))
		r.report(line, "unknown-trigger", word.text)
	case r.Trigger == ModelDecision && r.Description == "":
		r.Description = r.title()
		r.report(line, "no-description", r.Description)
	case r.Trigger == AlwaysOn && narrow && slices.Contains(dialect.Heeds, "paths"):
		r.report(line, "scope-ignored but for paths", r.Format)
	case r.Trigger == AlwaysOn && narrow:
		r.report(line, "scope-ignored here", r.Format)
	case r.Trigger == Manual && !named.shown && signs["not"].shown && len(r.Globs) > 0:
		r.report(line, "scope-ignored manual")
	}
}

// readList returns a key's items. If they cannot be read the rule is broken, lest it apply too widely.
func (r *Rule) readList(h header, keys ...string) []string {
	f := h.field(keys...)
	items, err := f.list()
	alias, starred := strings.CutPrefix(f.text, "*") // or a pattern, if no key defines that name
	defines := func(f field) bool { return strings.HasPrefix(f.raw[0]+" ", "&"+alias+" ") }
	if strings.HasPrefix(f.text, "&") || starred && slices.ContainsFunc(h.fields, defines) {
		err = errors.New("it uses a YAML anchor or alias, which is not expanded")
	}
	if err != nil {
		r.report(f.line, "header list", err)
		return nil
	}
	return items
}

func (r *Rule) readModes(h header) {
	for _, word := range r.readList(h, "modes") {
		if mode := modeNamed(word); mode != "" {
			r.modes = append(r.modes, mode)
		} else {
			r.report(h.field("modes").line, "header unknown mode", word)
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
			r.report(line, "glob run together", shorten(g, 60))
		}
		if r.row().AnyDepth && !startsWithAny(g, "/!") {
			g = "**/" + g
		}
		r.Patterns = append(r.Patterns, g)
	}
	var err error
	r.matcher, err = compile(r.Patterns)
	if err != nil {
		r.report(line, "glob", err)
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
		word := strings.Trim(f.text, `[]"- `)
		if !f.known() && r.Trigger == AlwaysOn && (globLike().MatchString(word) ||
			among("manual modeldecision fileglob", squeeze(word)) || f.key == "mode" && modeNamed(word) != "") {
			r.report(f.line, "scope-ignored key")
		}
	}
	for i, line := range lines[:min(len(lines), h.end+10)] {
		key, value := cutKey(strings.Replace(line, " = ", ": ", 1)) // as a header in TOML has it
		f := field{key: key, raw: []string{cmp.Or(value, lines[min(i+1, len(lines)-1)])}}
		if f.known() && !h.has(triggerKeys...) && f.read().scopes() {
			r.report(i+1, "scope-ignored outside", r.Trigger)
			return
		}
	}
}
