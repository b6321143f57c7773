package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/tools"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// held is the refusal of a write whose rules the model has not seen.
type held struct{ path, rules string }

func (h held) Error() string {
	return fmt.Sprintf("held: nothing was written, because %s has rules that you had not seen (%s). "+
		"Read them, then make the call again, changed if they ask for it", h.path, h.rules)
}

var errBroken = errors.New("it breaks a check of the project's rules, and nothing was done")

func refuse(format string, args ...any) error { return tools.Refusal{Err: fmt.Errorf(format, args...)} }

func holdFor(uses []rules.Use, unseen []rules.Entry) error {
	var paths []string
	for _, e := range unseen {
		paths = append(paths, e.Path)
	}
	written := slices.IndexFunc(uses, func(u rules.Use) bool { return u.Kind == rules.Written })
	return held{path: uses[written].Target, rules: strings.Join(paths, ", ")}
}

// describe gives a passage its event for the user, and its result for the model.
func (g *gate) describe(ctx context.Context, p *passage, err error) {
	e := Event{Type: EventTool, Call: p.call.ID, Tool: p.call.Name, Text: p.About, Status: "ok", Diff: p.diff}
	output := p.result.Text
	if p.Command != nil {
		e.Output = output
	}
	hold, isHeld := errors.AsType[held](err)
	_, isRefused := errors.AsType[tools.Refusal](err)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		e.Status = "interrupted"
		output = strings.TrimSpace(output + "\nThe user interrupted this call.")
	case isHeld:
		e = Event{Type: EventHeld, Call: p.call.ID, Tool: p.call.Name, Path: hold.path}
		e.Text = hold.path + " waits until the model has read " + hold.rules
		output = err.Error()
	case isRefused:
		e.Status, e.Output = "refused", err.Error()
		output = "Refused: " + err.Error()
	default:
		output = strings.TrimSpace(output + "\nError: " + err.Error())
		e.Status, e.Output = "error", output
	}
	if errors.Is(err, errBroken) {
		e.Output = "" // the violations have been shown
	}
	if limit := g.rules.resultLimit(); len(output) > limit {
		output = fmt.Sprintf("%s\n[%d bytes left out]\n%s", text.Clip(output, limit/2), len(output)-limit, text.Tail(output, limit/2))
	}
	p.result.Text, p.event = output, e
}

// deliver notes what a result shows the model, and passes on what it has for the user.
func (g *gate) deliver(p *passage) {
	if p.command != nil {
		p.result.Seen = tools.Printed(g.view(), p.result.Text, p.Uses)
	}
	for path, seen := range p.result.Seen {
		if p.Change == nil && seen != g.log.Seen[path] {
			g.fresh[path] = true
		}
	}
	p.Uses = append(p.Uses, p.result.Uses...)
	if p.event.Status == "ok" {
		p.result.Text += g.warn(p.warnings)
	}
	if p.result.Notice != "" {
		g.out.notice("%s", p.result.Notice)
	}
	if p.result.Why != "" && !g.whyShown {
		g.out.emit(Event{Type: EventWhy, Text: p.result.Why})
	}
}

func warnsOnly(v check.Violation) bool { return v.Rule.Warn }

// warn shows the user each warning once in a turn, and returns the new ones as the model is told of them.
func (g *gate) warn(found []check.Violation) (told string) {
	for _, v := range found {
		if key := v.Path + v.Message; v.Rule.Warn && !g.warned[key] && len(g.warned) < guard.MaxListed {
			g.warned[key] = true
			g.out.notice("Warning: %s", v)
			told += "\nWarning, which refuses nothing: " + v.String()
		}
	}
	return told
}
