package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ruleagent/agent"
	"ruleagent/cmd/internal/config"
	"ruleagent/cmd/internal/mcp"
	"ruleagent/git"
	"ruleagent/modes"
)

type Options struct {
	Mode     string
	Continue bool                // with the latest conversation
	Resume   string              // or with the one that has this id
	PlanFile string              // where an answer in Plan mode is saved, if anywhere
	Clean    func(string) string // takes out of a saved plan what a terminal would obey; needed with PlanFile
	Keys     string              // what /help adds about the front end
	Servers  []*mcp.Server       // an editor's, which come after the user's own
	Review   bool                // each turn's changes are reviewed, and the model is given the findings
}

// Conversation is an agent as the settings describe it. It must be closed.
type Conversation struct {
	Agent *agent.Agent
	Next  agent.Prompt // what goes with the next message: the flags' files and rules, or an editor's attachments

	app       *App
	options   Options
	servers   []*mcp.Server
	planSaved bool
}

// Start makes the agent, and resumes a conversation if one was asked for. ask is nil when nobody can answer.
func (a *App) Start(ctx context.Context, o Options, listen func(agent.Event), ask agent.Asker) (*Conversation, error) {
	model, router, note, err := a.Models(ctx)
	mode, modeErr := modes.Named(o.Mode)
	if err := cmp.Or(err, modeErr); err != nil {
		return nil, err
	}
	c := &Conversation{app: a, options: o, Next: agent.Prompt{Files: a.Flags.Files, Rules: a.Flags.Named}}
	settings := a.AgentOptions(listen)
	settings.Model, settings.Router, settings.Mode, settings.Ask = model, router, mode, ask
	if o.Review {
		settings.Review = c.secondOpinion
	}
	servers, leftOut := a.servers()
	c.servers = append(servers, o.Servers...)
	if c.servers != nil || leftOut != nil {
		settings.External = func(ctx context.Context, warn func(string)) []agent.External { // called at the first turn
			if leftOut != nil {
				warn(leftOut.Error())
			}
			return mcp.Tools(ctx, c.servers, a.Flags.Version, warn)
		}
	}
	c.Agent = agent.New(a.Workspace, settings)
	a.warn(note)
	if o.Continue || o.Resume != "" {
		err = c.Agent.Resume(o.Resume)
	}
	return c, err
}

// Close ends the conversation, and the MCP servers that it started.
func (c *Conversation) Close() {
	c.Agent.Reset()
	for _, s := range c.servers {
		s.Close()
	}
}

// Once runs a turn with no prompt to come back to, so it takes no /command. Input follows text, or stands in for it.
func (c *Conversation) Once(ctx context.Context, text, input string) error {
	if text == "" {
		text, input = strings.TrimSpace(input), ""
	}
	if text == "" {
		return errors.New("there is no prompt; give one as an argument or on standard input, or run this in a terminal")
	}
	c.Next.Input = input
	return c.turn(ctx, text)
}

// turn sends a message, and keeps a plan that comes back.
func (c *Conversation) turn(ctx context.Context, text string) error {
	if name := slashName(text); !isPath(name) && !c.isSkill(name) {
		return fmt.Errorf("/%s is not a skill or a command that can be started here; see `agent skills`, or /help", name)
	}
	prompt := c.Next
	prompt.Text = text
	c.Next = agent.Prompt{}
	answer, err := c.Agent.Turn(ctx, prompt)
	if err != nil {
		return Shown{err}
	}
	if c.Agent.Mode.Name == "plan" && c.options.PlanFile != "" {
		return c.savePlan(ctx, []byte(c.options.Clean(answer)+"\n"))
	}
	return nil
}

// servers returns the MCP servers that may be started, and why any other may not. The user's start in the home
// folder: in a stranger's clone, npx or python -m would run its code.
func (a *App) servers() (servers []*mcp.Server, leftOut error) {
	w, own := a.Workspace, a.Config.MCP
	env := append(slices.Clip(w.Repo.Env), "AGENT_ROOT="+w.Repo.Root)
	for _, name := range slices.Sorted(maps.Keys(own)) {
		servers = append(servers, &mcp.Server{MCPServer: own[name], Name: name, Dir: w.Loader.Home, Environ: env})
	}
	project, err := mcp.Project(w.Repo.Root, env)
	for _, s := range project {
		switch {
		case slices.ContainsFunc(servers[:len(own)], s.Shadows):
			err = errors.Join(err, fmt.Errorf(".mcp.json: %.80q is left out, as a server of yours has that name", s.Name))
		case !a.Flags.Trust && !w.Trusts(s.TrustText()):
			err = errors.Join(err, fmt.Errorf(".mcp.json: %.80q is not trusted; review it with `agent trust`", s.Name))
		default:
			servers = append(servers, s)
		}
	}
	return servers, err
}

func (c *Conversation) approves(ctx context.Context, q agent.Question) bool {
	return c.Agent.Ask != nil && c.Agent.Ask(ctx, q).Yes
}

// CarryOut returns the message that has the agent carry out the plan in a file.
func (a *App) CarryOut(file string) (string, error) {
	data, err := os.ReadFile(a.path(file))
	plan := config.Text(data)
	if err == nil && strings.TrimSpace(plan) == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		return "", fmt.Errorf("the plan cannot be read: %w; save one with `agent plan -o FILE`", err)
	}
	return modes.CarryOut(plan), nil
}

// savePlan asks before it replaces a plan of its own: the user may have edited that, and an answer may be no plan.
func (c *Conversation) savePlan(ctx context.Context, plan []byte) error {
	w, file := c.app.Workspace, c.app.path(c.options.PlanFile)
	old, err := os.ReadFile(file)
	exists := err == nil
	if exists && c.planSaved {
		diff := agent.Diff(git.Change{Path: c.options.PlanFile, Old: old, New: plan})
		if diff == "" || !c.approves(ctx, agent.Question{Title: "Save this answer as the plan?", Diff: diff}) {
			return nil
		}
	}
	abs, _ := filepath.Abs(file)
	rel, err := w.Rel(abs)
	if exists && err == nil { // a file of the repository, which undo can then bring back
		err = w.Apply("save the plan", git.Change{Path: rel, Old: old, New: plan})
	} else {
		err = os.WriteFile(file, plan, 0o666)
	}
	if err != nil {
		return fmt.Errorf("the plan was not saved: %w; `agent sessions %s` shows it", err, c.Agent.Conversation().ID)
	}
	c.planSaved = true
	return nil
}

// do prefers the saved plan, since the user may have edited it. The last answer alone may be to a question about it.
func (p *Prompt) do(ctx context.Context, file string) (_ string, err error) {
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
		return "", err
	}
	return p.switchTo(modes.Agent)(ctx, message)
}
