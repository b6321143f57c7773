package app

import (
	"cmp"
	"context"
	_ "embed"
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

// slashCommand returns what the user is to be shown, even beside an error.
type slashCommand func(ctx context.Context, arg string) (string, error)

func (p *Prompt) commands() map[string]slashCommand {
	compact := func(ctx context.Context, _ string) (string, error) { return "", p.Agent.Compact(ctx) }
	help := func(context.Context, string) (string, error) { return slashHelp + p.options.Keys, nil }
	quit := func(context.Context, string) (string, error) { return "", io.EOF }
	return map[string]slashCommand{
		"agent": p.switchTo(modes.Agent), "plan": p.switchTo(modes.Plan), "chat": p.switchTo(modes.Chat),
		"do": p.do, "rules": p.rules, "why": p.why, "diff": p.diff, "review": p.review, "undo": p.undo,
		"commit": p.Agent.Commit, "compact": compact, "model": p.model, "cost": p.cost,
		"new": p.reset, "clear": p.clear, "resume": p.resume, "help": help, "quit": quit, "exit": quit,
	}
}

func (p *Prompt) dispatch(ctx context.Context, line string) (string, error) {
	name := slashName(line)
	switch run := p.commands()[name]; {
	case line == "":
		return "", nil
	case line[0] == '!':
		return "", p.Agent.Shell(ctx, strings.TrimSpace(line[1:]))
	case run != nil:
		return run(ctx, strings.TrimSpace(line[len(name)+1:]))
	}
	return "", p.turn(ctx, line)
}

// IsCommand reports whether a line may be for the prompt, and not for the model.
func IsCommand(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "!") || !isPath(slashName(line))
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

// isPath reports whether /name is a file or a folder, as /tmp is, and / itself.
func isPath(name string) bool {
	_, err := os.Lstat("/" + name)
	return err == nil
}

func (c *Conversation) isSkill(name string) bool {
	_, set := c.Agent.Rules()
	return slices.ContainsFunc(set.Skills(), func(r *rules.Rule) bool { return r.Name == name })
}

func (p *Prompt) switchTo(mode func() agent.Mode) slashCommand {
	return func(ctx context.Context, message string) (string, error) {
		p.SetMode(mode())
		if message == "" {
			return "Now in " + p.Agent.Mode.Name + " mode.", nil
		}
		return "", p.turn(ctx, message)
	}
}

func (p *Prompt) rules(ctx context.Context, arg string) (string, error) {
	name, drops := strings.CutPrefix(arg, "drop ")
	err := cmp.Or(p.Agent.Discover(ctx), unless(drops || arg == "", "use /rules, or /rules drop NAME"))
	if err == nil && drops {
		err = p.Agent.Drop(strings.TrimSpace(name))
	}
	res, set := p.Agent.Rules()
	return render.Rules(res, set.Problems, true), err
}

func (p *Prompt) diff(context.Context, string) (string, error) {
	changes, err := p.Agent.Changes()
	if len(changes) == 0 && err == nil {
		return "The agent has changed nothing in this conversation.", nil
	}
	p.ui.PrintDiff(p.app.Redact(agent.Diff(changes...)))
	return "", err
}

func (p *Prompt) undo(ctx context.Context, _ string) (string, error) {
	confirm := func(ctx context.Context, q agent.Question) error {
		return unless(p.approves(ctx, q), "%w", ErrDeclined)
	}
	r, err := (&Command{App: p.app, Confirm: confirm}).Undo(ctx, "")
	if err != nil {
		return "", err
	}
	p.Agent.Tell("The user ran undo. " + r.Text)
	return r.Text, nil
}

func (p *Prompt) reset(context.Context, string) (string, error) {
	p.Agent.Reset()
	return "This is a new conversation.", nil
}

func (p *Prompt) clear(ctx context.Context, _ string) (string, error) {
	if p.screen != nil {
		p.screen.Clear()
	}
	return p.reset(ctx, "")
}

func (p *Prompt) model(ctx context.Context, arg string) (string, error) {
	for word := range strings.FieldsSeq(arg) {
		model, err := p.app.Config.Switch(ctx, p.Agent.Model, word)
		if err != nil {
			return "", err
		}
		p.Agent.SetModel(model)
		p.ui.Print("Changed to " + word + ".")
	}
	return p.cost(ctx, "")
}

func (p *Prompt) cost(context.Context, string) (string, error) {
	used := render.Usage(p.Agent.Conversation().Usage)
	return fmt.Sprintf("The model is %s.\nTokens used in this conversation: %s", p.Agent.Model.Name(), used), nil
}
