package app

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
	"ruleagent/modes"
	"ruleagent/rules"
)

// slashHelp is what /help shows. Completion reads it too: a command's line is its use, two spaces or more, and a hint.
//
//go:embed slash.txt
var slashHelp string

func (p *Prompt) commands() map[string]func(ctx context.Context, arg string) error {
	compact := func(ctx context.Context, _ string) error { return p.Agent.Compact(ctx) }
	quit := func(context.Context, string) error { return io.EOF }
	return map[string]func(context.Context, string) error{
		"agent": p.switchTo(modes.Agent()), "plan": p.switchTo(modes.Plan()), "chat": p.switchTo(modes.Chat()),
		"do": p.do, "rules": p.rules, "why": p.why, "diff": p.diff, "review": p.review, "undo": p.undo,
		"commit": p.commit, "compact": compact, "model": p.model, "cost": p.cost,
		"new": p.reset, "clear": p.clear, "resume": p.resume, "help": p.help, "quit": quit, "exit": quit,
	}
}

func (p *Prompt) dispatch(ctx context.Context, line string) error {
	if line == "" {
		return nil
	}
	if command, ok := strings.CutPrefix(line, "!"); ok {
		return p.Agent.Shell(ctx, strings.TrimSpace(command))
	}
	name := slashName(line)
	if run, ok := p.commands()[name]; ok {
		return run(ctx, strings.TrimSpace(line[len(name)+1:]))
	}
	if p.unknown(name) {
		return fmt.Errorf("/%s is neither a command nor a skill; /help lists them", name)
	}
	return p.turn(ctx, line)
}

// IsCommand reports whether a line may be for the prompt, and not for the model.
func IsCommand(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "!") || !isText(slashName(line))
}

// slashName returns the name in "/name arguments", or nothing. A path such as /etc/hosts is none.
func slashName(line string) string {
	word := line[:strings.IndexFunc(line+" ", unicode.IsSpace)]
	name, ok := strings.CutPrefix(word, "/")
	if !ok || strings.ContainsAny(name, `/.*\`) {
		return ""
	}
	return name
}

// isText reports whether there is no /name, or it is the first word of a path, as in /tmp or /My Files/a.png.
func isText(name string) bool {
	top, _ := os.ReadDir("/")
	begins := func(e os.DirEntry) bool { return strings.HasPrefix(e.Name()+" ", name+" ") }
	return name == "" || slices.ContainsFunc(top, begins)
}

func (c *Conversation) unknown(name string) bool { return !isText(name) && !c.isSkill(name) }

func (c *Conversation) isSkill(name string) bool {
	_, set := c.Agent.Rules()
	return slices.ContainsFunc(set.Skills(), func(r *rules.Rule) bool { return r.Name == name })
}

func (p *Prompt) help(context.Context, string) error {
	p.ui.Print(slashHelp + p.options.Keys)
	return nil
}

func (p *Prompt) switchTo(mode agent.Mode) func(context.Context, string) error {
	return func(ctx context.Context, message string) error {
		p.SetMode(mode)
		if message == "" {
			p.ui.Print("Now in " + mode.Name + " mode.")
			return nil
		}
		return p.turn(ctx, message)
	}
}

// do prefers the saved plan, since the user may have edited it. The last answer alone may be to a question about it.
func (p *Prompt) do(ctx context.Context, file string) (err error) {
	file = cmp.Or(file, p.options.PlanFile)
	c := p.Agent.Conversation()
	message := "Carry out, step by step, the plan that this conversation arrived at. Your answers in Plan mode follow, " +
		"oldest first; a later one may replace or amend the plan, or only answer a question.\n\n" +
		cmp.Or(strings.Join(c.Plans, "\n\n---\n\n"), c.Plan)
	if file != "" {
		message, err = p.app.CarryOut(file)
	} else if c.Plan == "" {
		err = errors.New("there is no plan to carry out; make one with /plan, or name its file")
	}
	if err != nil {
		return err
	}
	p.SetMode(modes.Agent())
	return p.turn(ctx, message)
}

func (p *Prompt) rules(ctx context.Context, arg string) error {
	name, drops := strings.CutPrefix(arg, "drop ")
	err := cmp.Or(p.Agent.Discover(ctx), unless(drops || arg == "", "use /rules, or /rules drop NAME"))
	if err == nil && drops {
		err = p.Agent.Drop(strings.TrimSpace(name))
	}
	if err == nil {
		res, set := p.Agent.Rules()
		p.ui.Print(render.Rules(res, set.Problems, true))
	}
	return err
}

func (p *Prompt) diff(context.Context, string) error {
	changes, err := p.Agent.Changes()
	if len(changes) == 0 && err == nil {
		p.ui.Print("The agent has changed nothing in this conversation.")
	}
	p.ui.PrintDiff(p.app.Redact(agent.Diff(changes...)))
	return err
}

func (p *Prompt) undo(ctx context.Context, _ string) error {
	confirm := func(ctx context.Context, q agent.Question) error {
		return unless(p.approves(ctx, q), "%w", ErrDeclined)
	}
	r, err := (&Command{App: p.app, Confirm: confirm}).Undo(ctx, "")
	if err == nil {
		p.ui.Print(r.Text)
		p.Agent.Tell("The user ran undo. " + r.Text)
	}
	return err
}

func (p *Prompt) commit(ctx context.Context, hint string) error {
	output, err := p.Agent.Commit(ctx, hint)
	p.ui.Print(output) // after a failure too: it holds what a hook said
	return err
}

func (p *Prompt) reset(context.Context, string) error {
	p.Agent.Reset()
	p.ui.Print("This is a new conversation.")
	return nil
}

func (p *Prompt) clear(ctx context.Context, _ string) error {
	if p.screen != nil {
		p.screen.Clear()
	}
	return p.reset(ctx, "")
}

func (p *Prompt) model(ctx context.Context, arg string) error {
	for word := range strings.FieldsSeq(arg) {
		model, err := p.app.Config.Switch(ctx, p.Agent.Model, word)
		if err != nil {
			return err
		}
		p.Agent.SetModel(model)
		p.ui.Print("Changed to " + word + ".")
	}
	return p.cost(ctx, "")
}

func (p *Prompt) cost(context.Context, string) error {
	used := render.Usage(p.Agent.Conversation().Usage)
	p.ui.Print(fmt.Sprintf("The model is %s.\nTokens used in this conversation: %s", p.Agent.Model.Name(), used))
	return nil
}
