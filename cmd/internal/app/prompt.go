package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
	"ruleagent/modes"
	"ruleagent/rules"
)

// UI is all that a conversation needs of a front end, be it a terminal or an editor.
type UI interface {
	Emit(agent.Event)
	Ask(context.Context, agent.Question) agent.Answer
	Print(text string)
	PrintDiff(diff string)
}

// Status is how a conversation stands.
type Status struct {
	Mode, Model           string
	Rules, Tokens, Window int // Window is 0 when unknown
}

// Suggestion completes a word. Text replaces the whole of it, its / or @ included.
type Suggestion struct{ Text, Hint string }

// Prompt is a conversation of many turns, with /commands and completion. Only Status and Complete may be called
// during Submit.
type Prompt struct {
	*Conversation
	ui UI

	mu      sync.Mutex
	status  Status
	entries []rules.Entry
	skills  []*rules.Rule
	files   []string // listed when first needed
}

// Interact starts a conversation behind a prompt.
func (a *App) Interact(ctx context.Context, o Options, ui UI) (*Prompt, error) {
	p := &Prompt{ui: ui}
	listen := func(e agent.Event) {
		if e.Type == agent.EventRules || e.Type == agent.EventTool {
			p.updateStatus(e.Rules)
		}
		ui.Emit(e)
	}
	c, err := a.Start(ctx, o, listen, ui.Ask)
	if err != nil {
		return nil, err
	}
	p.Conversation = c
	p.reread()
	return p, nil
}

// Submit handles a message or a /command. The UI has been told of any error but io.EOF, which means quit.
func (p *Prompt) Submit(ctx context.Context, line string) error {
	defer p.reread()
	err := p.dispatch(ctx, strings.TrimSpace(line))
	if errors.Is(err, ErrDeclined) {
		p.ui.Print("Nothing was done.")
	} else if err != nil && !errors.Is(err, io.EOF) && !errors.As(err, new(Shown)) {
		p.ui.Emit(agent.Event{Type: agent.EventError, Text: p.app.Redact(err.Error())})
	}
	return err
}

// SetMode changes the mode between turns.
func (p *Prompt) SetMode(mode agent.Mode) {
	p.Agent.Mode = mode
	p.reread()
}

// NextMode goes round the modes.
func (p *Prompt) NextMode() {
	all := modes.All()
	i := slices.IndexFunc(all, func(m agent.Mode) bool { return m.Name == p.Agent.Mode.Name })
	p.SetMode(all[(i+1)%len(all)])
}

// Status is quick, and does not use the UI.
func (p *Prompt) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status
}

// reread brings the status and the completions up to date between turns.
func (p *Prompt) reread() {
	res, set := p.Agent.Rules()
	p.updateStatus(res.Entries)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.skills, p.files = set.Skills(), nil
}

func (p *Prompt) updateStatus(entries []rules.Entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if entries != nil {
		p.entries = entries
	}
	p.status = Status{Mode: p.Agent.Mode.Name, Model: p.Agent.Model.Name()}
	p.status.Tokens, p.status.Window = p.Agent.Context()
	for _, e := range p.entries {
		if e.InForce() {
			p.status.Rules++
		}
	}
}

// Complete offers commands and skills for a word that starts with /, and rules and files for one that starts with @.
func (p *Prompt) Complete(word string) (found []Suggestion) {
	word = strings.ToLower(word)
	offer := func(text, hint string) {
		if strings.HasPrefix(strings.ToLower(text), word) {
			found = append(found, Suggestion{text, render.OneLine(hint, 80)})
		}
	}
	p.mu.Lock()
	entries, skills, files := p.entries, p.skills, p.files
	p.mu.Unlock()
	if strings.HasPrefix(word, "/") {
		for _, command := range p.commands() {
			offer("/"+command.name, command.help)
		}
		for _, skill := range skills {
			offer("/"+skill.Name, skill.Description)
		}
		return found
	}
	for _, e := range entries {
		name := e.Name
		if strings.Contains(name, " ") {
			name = e.Path
		}
		if !e.Skill() && !e.InForce() {
			offer("@"+name, "rule: "+cmp.Or(e.Description, e.Path))
		}
	}
	w := p.app.Workspace
	if files == nil {
		files, _ = w.Repo.Files(context.Background(), strings.TrimSuffix(w.Base.Dir, "/")) // then only rules are offered
		p.mu.Lock()
		p.files = files
		p.mu.Unlock()
	}
	for _, file := range files {
		name := strings.TrimPrefix(file, w.Base.Dir)
		if len(found) < 50 && strings.Contains(strings.ToLower(name), strings.TrimPrefix(word, "@")) {
			found = append(found, Suggestion{Text: "@" + name})
		}
	}
	return found
}
