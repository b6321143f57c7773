// Package app is what every front end shares: flags and settings turned into a workspace, a model and an agent, and
// the work of each command. It returns results, and writes to no stream.
package app

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent"
	"ruleagent/cmd/internal/config"
	"ruleagent/cmd/internal/render"
	"ruleagent/cmd/internal/templates"
	"ruleagent/llm"
)

// Flags are the choices that hold for a whole run.
type Flags struct {
	config.Flags
	Dir, Version          string // where the user started, and the program's version
	Style                 string // of plans, which is added to the rules
	Yes, Trust, NoRules   bool
	Files, Named, Without []string
}

// App is an open repository with its settings.
type App struct {
	Flags     Flags
	Workspace *agent.Workspace
	Config    *config.Config

	warn    func(string)
	secrets []string
}

// Confirm asks before a change is made. It returns nil for yes, and otherwise ErrDeclined.
type Confirm func(context.Context, agent.Question) error

// ErrDeclined means that the user did not approve, or could not be asked.
var ErrDeclined = errors.New("nothing was done")

// Shown is an error that the user has seen already, as an event or in a report.
type Shown struct{ error }

func (s Shown) Unwrap() error { return s.error }

// Open finds the repository and reads the settings. From then on warn gets what the user should know beside a result.
func Open(ctx context.Context, flags Flags, warn func(string)) (*App, error) {
	home, _ := os.UserHomeDir() // with no home there are no user rules
	w, err := agent.OpenWorkspace(flags.Dir, home, config.StateDir())
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(flags.Flags, w.Repo.Root)
	if err != nil {
		return nil, err
	}
	for _, warning := range cfg.Warnings {
		warn(warning)
	}
	a := &App{Flags: flags, Workspace: w, Config: cfg, warn: warn, secrets: cfg.Secrets()}
	w.Repo.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return slices.Contains(cfg.SecretVars, name) || a.Redact(value) != value
	})
	w.Loader.FormatsOff, w.Loader.UserFormats = cfg.Rules.FormatsOff, cfg.Rules.UserFormats
	w.Base.Budget, w.Base.NoRules = cfg.Rules.Budget, flags.NoRules
	for _, name := range flags.Without {
		r, err := w.FindRule(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("--without: %w", err)
		}
		w.Base.Without = append(w.Base.Without, r.Path)
	}
	if flags.Style != "" {
		t, ok := templates.Find(flags.Style)
		if !ok || t.Kind != "plan" {
			return nil, fmt.Errorf("%q is not a plan style; use %s", flags.Style, templates.Names("plan"))
		}
		w.Loader.Extra = map[string]string{"built-in/" + t.Name: t.Text}
	}
	return a, nil
}

func (c *Command) Settings(context.Context, string) (Result, error) {
	file, state, settings := config.Path(), config.StateDir(), c.Config.Settings()
	rows := pie.Map(settings, func(s config.Setting) []string { return []string{s.Key, s.Value, s.Source} })
	text := fmt.Sprintf("%s\nSettings file: %s\nLogs, undo and trust: %s", render.Table(rows), file, state)
	return Result{Value: object{"file": file, "state": state, "settings": settings}, Text: text}, nil
}

// Redact hides the user's credentials in text. Before a repository is open, none are known.
func (a *App) Redact(text string) string {
	if a == nil {
		return text
	}
	for _, secret := range a.secrets {
		text = strings.ReplaceAll(text, secret, "[hidden]")
	}
	return text
}

// Hide has Redact hide a value from now on, if its name is that of a credential. It returns the value.
func (a *App) Hide(name, value string) string {
	if len(value) > 6 && regexp.MustCompile(`(?i)key|token|secret|auth|password|cookie`).MatchString(name) {
		a.secrets = append(a.secrets, strings.TrimPrefix(value, "Bearer "))
	}
	return value
}

// Models opens the model and the router. note says which model was picked, if the user named none.
func (a *App) Models(ctx context.Context) (model, router llm.Model, note string, err error) {
	model, note, err = a.Config.Open(ctx, "")
	if err == nil && a.Config.RouterModel != "" {
		router, _, err = a.Config.Open(ctx, a.Config.RouterModel)
	}
	return model, router, note, err
}

// AgentOptions returns what the flags and settings say of running commands, for our own model or for a host's.
func (a *App) AgentOptions(listen func(agent.Event)) agent.Options {
	o := agent.Options{Listen: listen, MaxSteps: a.Config.MaxSteps, CompactAt: a.Config.CompactAt,
		Yes: a.Flags.Yes, Trust: a.Flags.Trust, Secrets: a.secrets}
	if a.Config.Sandbox.Enabled {
		o.Sandbox = &agent.Sandbox{Writable: a.Config.Sandbox.Writable,
			Hidden: []string{filepath.Dir(config.Path())}, ReadOnly: []string{config.StateDir()}}
	}
	return o
}

// path takes a file that the user named from the folder where they started.
func (a *App) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.Flags.Dir, name)
}

//go:embed prompts
var prompts embed.FS

func instructions(command string) string {
	text, _ := prompts.ReadFile("prompts/" + command + ".txt") // the tests ask for each
	return string(text)
}

// consult asks the model one question, outside any conversation, for an answer of the type T.
func consult[T any](ctx context.Context, a *App, task, text string) (answer T, err error) {
	model, _, note, err := a.Models(ctx)
	if err != nil {
		return answer, err
	}
	a.warn(note)
	system := llm.Message{Role: "system", Content: strings.TrimSpace(task)}
	messages := []llm.Message{system, {Role: "user", Content: a.Redact(text)}}
	answer, _, err = llm.Ask[T](ctx, model, messages, nil)
	return answer, modelFault(err)
}

// modelFault marks an error as the model's, which has an exit status of its own.
func modelFault(err error) error { return unless(err == nil, "%w: %w", agent.ErrModel, err) }

func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Command runs the commands that hold no conversation. Each is a method, given its arguments joined by spaces.
type Command struct {
	*App
	Confirm         Confirm
	Print, Progress func(string)            // for lines that cannot wait; those of Progress are in the result's Value too
	Editor          func(file string) error // nil if there is none
	Fold            bool                    // long lines will be wrapped

	// The flags of one command, or of a few.
	Args, Templates                []string
	Mode, At, Format               string
	Range                          agent.Range
	NewRule                        agent.RuleChange
	User, Plan                     bool // the scope is otherwise the project
	Deep, Last, List, Revoke       bool
	InstallHook, PreCommit, Strict bool
}

// Result is what a command has to say. Beside an error it means nothing.
type Result struct {
	Value      any    // for a script; if it is nil, that gets Text too
	Text, Note string // Note is no part of the answer
	Fault      error  // how the command ends, once this is shown
}

// object gives a result's JSON its keys.
type object = map[string]any

// ErrFound ends a command that has listed violations, lint errors or failed tests.
var ErrFound = Shown{errors.New("faults were found")}
