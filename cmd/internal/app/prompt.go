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
	"sync"
	"sync/atomic"
	"unicode"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
	"ruleagent/modes"
	"ruleagent/rules"
)

// UI is all that a conversation needs of a front end, be it a terminal or an editor. Any goroutine may use it.
type UI interface {
	Emit(agent.Event)
	Ask(context.Context, agent.Question) agent.Answer // what was typed before it appeared never answers it
	Print(text string)
	PrintDiff(diff string)
}

// Screen is a UI that has a prompt of ours, and not an editor's.
type Screen interface {
	Inbox() string           // the next message that was sent during the turn, if any
	Offer([]Suggestion) bool // has the user pick a line to send, and reports whether it can
	Clear()
}

type Status struct {
	Mode, Model           string
	Rules, Tokens, Window int      // Window is 0 when unknown
	Jobs                  []string // the commands that run in the background
}

// Suggestion completes a word. Text replaces the whole of it, its / or @ included.
type Suggestion struct{ Text, Hint string }

// Prompt is a conversation with /commands and completion. Only Status and Complete may be called during Submit.
type Prompt struct {
	*Conversation
	ui     UI
	screen Screen // the same, or nil
	now    atomic.Pointer[snapshot]
}

// snapshot is what can be read of a conversation while a turn runs.
type snapshot struct {
	status  Status
	entries []rules.Entry
	set     *rules.Set
	files   func() ([]string, error) // listed when first needed
}

func (a *App) Interact(ctx context.Context, o Options, ui UI) (_ *Prompt, err error) {
	p := &Prompt{ui: ui}
	listen := func(e agent.Event) {
		if e.Type == agent.EventRules || e.Type == agent.EventTool {
			p.publish(*p.now.Load(), e.Rules)
		}
		ui.Emit(e)
	}
	p.Conversation, err = a.Start(ctx, o, listen, ui.Ask)
	if err != nil {
		return nil, err
	}
	p.screen, _ = ui.(Screen)
	if p.screen != nil {
		p.Agent.Inbox = p.screen.Inbox
		a.warn = ui.Print // standard error would land among the screen's live lines
	}
	p.reread()
	return p, nil
}

// Submit handles a message or a /command. The UI has been told of any error but a stop, and io.EOF: quit.
func (p *Prompt) Submit(ctx context.Context, line string) error {
	defer p.reread()
	text, err := p.dispatch(ctx, strings.TrimSpace(line))
	if errors.Is(err, ErrDeclined) {
		text, err = "Nothing was done.", nil
	}
	if text != "" {
		p.ui.Print(text)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, io.EOF) && !errors.As(err, new(Shown)) {
		p.ui.Emit(agent.Event{Type: agent.EventError, Text: p.app.Redact(err.Error())})
	}
	return err
}

// SetMode changes the mode between turns.
func (p *Prompt) SetMode(mode agent.Mode) {
	p.Agent.Mode = mode
	p.reread()
}

func (p *Prompt) NextMode() {
	all := modes.All()
	i := slices.IndexFunc(all, func(m agent.Mode) bool { return m.Name == p.Agent.Mode.Name })
	p.SetMode(all[(i+1)%len(all)])
}

// Status is quick, and does not use the UI.
func (p *Prompt) Status() Status {
	status := p.now.Load().status
	status.Jobs = p.Agent.Jobs()
	return status
}

// reread brings the status and the completions up to date between turns.
func (p *Prompt) reread() {
	w := p.app.Workspace
	res, set := p.Agent.Rules()
	list := func() ([]string, error) {
		return w.Repo.Files(context.Background(), strings.TrimSuffix(w.Base.Dir, "/"))
	}
	p.publish(snapshot{set: set, files: sync.OnceValues(list)}, res.Entries)
}

func (p *Prompt) publish(s snapshot, entries []rules.Entry) {
	if entries != nil {
		s.entries = entries
	}
	inForce := pie.Filter(s.entries, rules.Entry.InForce)
	s.status = Status{Mode: p.Agent.Mode.Name, Model: p.Agent.Model.Name(), Rules: len(inForce)}
	s.status.Tokens, s.status.Window = p.Agent.Context()
	p.now.Store(&s)
}

// Complete offers commands and skills for a word that starts with /, and rules and files for one that starts with @.
func (p *Prompt) Complete(word string) (found []Suggestion) {
	word = strings.ToLower(word)
	offer := func(text, hint string) {
		taken := slices.ContainsFunc(found, func(s Suggestion) bool { return s.Text == text }) // a command hides a skill
		if !taken && strings.HasPrefix(strings.ToLower(text), word) {
			found = append(found, Suggestion{text, render.OneLine(hint, 80)})
		}
	}
	now := p.now.Load()
	if strings.HasPrefix(word, "/") {
		for line := range strings.Lines(slashHelp) {
			name, rest, _ := strings.Cut(line, " ")
			_, hint, _ := strings.Cut(rest, "  ")
			offer(name, hint)
		}
		for _, skill := range now.set.Skills() {
			offer("/"+skill.Name, skill.Description)
		}
		return found
	}
	for _, e := range now.entries {
		name := e.Name
		if rule, _ := now.set.Find(name); rule == nil || strings.Contains(name, " ") { // several rules may share a name
			name = strings.ReplaceAll(e.Path, " ", `\ `)
		}
		if !e.Skill() && !e.InForce() {
			offer("@"+name, "rule: "+cmp.Or(e.Description, e.Path))
		}
	}
	files, _ := now.files() // after an error only rules are offered
	for _, file := range files {
		name := strings.ReplaceAll(strings.TrimPrefix(file, p.app.Workspace.Base.Dir), " ", `\ `)
		if len(found) < 50 && strings.Contains(strings.ToLower(name), strings.TrimPrefix(word, "@")) {
			found = append(found, Suggestion{Text: "@" + name})
		}
	}
	return found
}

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
