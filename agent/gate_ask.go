package agent

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/tools"
	"ruleagent/agent/internal/workspace"
	"ruleagent/rules"
)

// ask puts a question to a person. With nobody to ask, the answer is no, even with Yes.
func (g *gate) ask(ctx context.Context, q Question) Answer {
	if g.options.Ask == nil || ctx.Err() != nil {
		return Answer{}
	}
	q.Call = g.call
	q.Command, q.Diff, q.Reason = g.options.redact(q.Command), g.options.redact(q.Diff), g.options.redact(q.Reason)
	return g.options.Ask(ctx, q)
}

// approve returns nil for a yes, and otherwise a refusal that the model can read.
func (g *gate) approve(ctx context.Context, q Question) error {
	if g.options.Yes {
		return nil
	}
	if g.options.Ask == nil {
		return refuse("this needs the user's approval (%s), and there is no terminal to ask at; "+
			"the user can run it in a terminal, or with --yes", strings.TrimSuffix(q.Title, "?"))
	}
	answer := g.ask(ctx, q)
	if !answer.Yes {
		return refuse("%s", strings.TrimSuffix("the user said no: "+answer.Reason, ": "))
	}
	if answer.Always && q.Always != "" {
		return g.w.Choose(func(c *workspace.Choices) { c.Approved = append(c.Approved, q.Always) })
	}
	return nil
}

// settle asks a person about each waiver. Yes does not answer for them: it would let the model override any check.
func (g *gate) settle(ctx context.Context, v guard.Verdict, diff string) guard.Verdict {
	for _, w := range v.Waivers {
		line := strings.Replace(w.String(), "waived: ", "agent:allow ", 1)
		if g.ask(ctx, Question{Title: "Waive this check?", Command: line, Diff: diff}).Yes {
			g.record(journal.Record{Waived: guard.WaiverKey(w)})
			g.out.notice("%s", w)
		}
	}
	return g.guard.Settle(v)
}

// approvals returns what the user has said "always" to, in those approvals that begin with kind.
func (g *gate) approvals(kind string) (found []string) {
	choices, err := g.w.Choices()
	for _, approval := range choices.Approved {
		if rest, ok := strings.CutPrefix(approval, kind); ok && err == nil { // a damaged file approves nothing
			found = append(found, rest)
		}
	}
	return found
}

// attach returns the text of the files that a prompt names, and what the model then knows of them.
func (g *gate) attach(ctx context.Context, files []rules.Mention) tools.Result {
	attached := tools.Result{Seen: map[string]string{}}
	for i, m := range files {
		file, name := m.Path, g.w.Display(m.Path)
		info, err := os.Stat(g.w.Abs(file))
		if err != nil {
			attached.Text += "\n\nThis concerns " + name + ", which does not exist yet."
			continue
		}
		if info.IsDir() || slices.Contains(files[:i], m) {
			attached.Text += "\n\nThis concerns " + name + "."
			continue
		}
		result, err := tools.Read(g.view(), tools.Page{Path: file, Offset: m.First, Limit: m.Last - max(m.First-1, 0)})
		if err == nil && g.w.Private(file) {
			err = g.approve(ctx, Question{Title: "Send this file, which looks secret, to the model?", Command: file})
		}
		if err != nil {
			g.out.notice("%s is not attached: %v", file, err)
			continue
		}
		maps.Copy(attached.Seen, result.Seen)
		attached.Images = append(attached.Images, result.Images...)
		attached.Text += "\n\n" + name + " holds:\n" + result.Text
	}
	return attached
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
