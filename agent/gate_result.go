package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/tools"
	"ruleagent/git"
	"ruleagent/rules"
)

func (g *gate) describe(ctx context.Context, p *passage, err error) {
	e, output := &p.event, p.result.Text
	e.Diff = Diff(e.Changes...)
	e.Changes = slices.DeleteFunc(slices.Clone(e.Changes), func(c git.Change) bool { return g.w.Private(c.Path) })
	if p.Command != nil || p.call.Name == "job" {
		e.Output = output
	}
	switch {
	case err == nil:
		e.Status = "ok"
	case e.Type == EventHeld:
		output = err.Error()
	case errors.Is(err, errTyped):
		e.Status, output = "interrupted", "Not run: "+err.Error()+"."
		e.Text = strings.TrimSpace(e.Text + " waits for your message")
	case ctx.Err() != nil:
		e.Status, output = "interrupted", strings.TrimSpace(output+"\nThe user interrupted this call.")
	case errors.Is(err, errBroken): // the user has been shown the violations
		e.Status, output = "refused", "Refused: "+err.Error()
	case errors.As(err, new(tools.Refusal)):
		e.Status, e.Output, output = "refused", err.Error(), "Refused: "+err.Error()
	default:
		output = strings.TrimSpace(output + "\nError: " + err.Error())
		e.Status, e.Output = "error", output
	}
	p.result.Text = output
	if limit := g.rules.resultLimit(); len(output) > limit {
		whole := g.options.redact(output) // before a cut can split a secret
		p.result.Text = fmt.Sprintf("%s\n[%d bytes left out]\n%s",
			text.Clip(whole, limit/2), len(output)-limit, text.Tail(whole, limit/2))
	}
}

// deliver notes what a result shows the model, and passes on what it has for the user.
func (g *gate) deliver(p *passage) {
	for path, seen := range p.result.Seen {
		if p.Change == nil && seen != g.log.Seen[path] {
			g.fresh[path] = true
		}
	}
	p.Uses = append(p.Uses, p.result.Uses...)
	if p.event.Status == "ok" {
		p.result.Text += g.warn(p.warnings)
	}
	if p.result.Why != "" && !g.explained {
		g.out.emit(Event{Type: EventWhy, Text: p.result.Why})
	}
}

// withhold cuts a result's lines short where they quote a rule that --no-rules or --without leaves out. A sentence is
// known anywhere. Code and short lines, which other files have too, are known only by their file's name.
func (g *gate) withhold(ctx context.Context, p *passage) {
	const mark = "[the user left this rule out]"
	if !g.w.Base.NoRules && len(g.w.Base.Without) == 0 {
		return
	}
	_ = g.rules.discover(ctx) // failing that, the rules of the folders in use are known
	view, used := g.rules.view(), slices.Concat(p.Uses, p.result.Uses)
	var quotes []string
	for _, e := range view.Entries {
		if !strings.Contains(e.Reason, "left out by --") || !view.Set.IsRuleFile(e.Path) {
			continue
		}
		shown := g.w.Display(e.Path) + ":" // as grep begins a line
		quotes = append(quotes, "\n"+shown, shown+mark, "\n./"+shown, shown+mark)
		named := slices.ContainsFunc(used, func(u rules.Use) bool { return u.Target == e.Path })
		for _, c := range append(slices.Clip(e.Clauses), rules.Clause{Text: e.Description}) {
			for line := range strings.Lines(c.Text + "\n" + c.Prose()) {
				line = strings.Trim(line, " \t\n-*+>#")
				if named && len(line) > 3 || c.Kind != rules.Code && len(line) > 15 {
					quotes = append(quotes, line[:min(len(line), 80)], mark)
				}
			}
		}
	}
	marker, lines := strings.NewReplacer(quotes...), strings.Split(p.result.Text, "\n")
	for i, line := range lines {
		if before, _, found := strings.Cut(marker.Replace("\n"+line), mark); found {
			lines[i], p.result.Seen = strings.TrimPrefix(before, "\n")+mark, nil
		}
	}
	p.result.Text = strings.Join(lines, "\n")
}
