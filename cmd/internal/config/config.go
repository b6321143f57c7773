// Package config gathers settings from flags, the environment and the user's and project's files, and opens the model.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ruleagent/llm"
	"ruleagent/rules"
)

// Flags are the settings given on the command line. Zero values are unset.
type Flags struct {
	Model, BaseURL, RouterModel string
	MaxSteps                    int
}

type Config struct {
	file
	SecretVars []string // the environment variables that child processes must not inherit
	Warnings   []string

	mainModel, mainURL    string // in force; Model and BaseURL stay the file's, which its credentials follow
	settings              map[string]Setting
	secrets               []string
	providers, otherLocal []llm.Provider // the presets, and further addresses at which to look for a local server
}

// Setting is one line of `agent config`.
type Setting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Source string `json:"source"`
}

// Path is where the user's file is, or would be.
func Path() string { return filepath.Join(xdg("XDG_CONFIG_HOME", "~/.config"), "config.toml") }

// StateDir is where logs, undo records and trust are kept.
func StateDir() string { return xdg("XDG_STATE_HOME", "~/.local/state") }

// xdg never returns a relative path, which would let the current repository supply the user's settings.
func xdg(variable, fallback string) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "ruleagent")
	}
	return filepath.Join(expandHome(fallback), "ruleagent")
}

func expandHome(path string) string {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path
	}
	home, _ := os.UserHomeDir() // empty when there is none
	if !filepath.IsAbs(home) {
		home = "/nonexistent"
	}
	return filepath.Join(home, path[1:])
}

func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// Load reads the settings for the project at root, weakest source first. It does not touch the network.
func Load(flags Flags, root string) (*Config, error) {
	if flags.MaxSteps < 0 {
		return nil, errors.New("--max-steps must be 1 or more")
	}
	c := &Config{settings: map[string]Setting{}, SecretVars: []string{"AGENT_API_KEY"}}
	c.MaxSteps, c.Reasoning, c.Rules.Budget, c.Sandbox.Enabled = 100, "dim", 100_000, true
	defaults := map[string]any{"model": "(detected)", "router_model": "(a small hosted model, or the main one)",
		"max_steps": c.MaxSteps, "reasoning": c.Reasoning, "rules.budget": c.Rules.Budget,
		"sandbox.enabled": c.Sandbox.Enabled}
	for key, value := range defaults {
		c.record(key, value, "default")
	}
	c.findProviders()
	if err := cmp.Or(c.readUser(), c.readProject(root)); err != nil {
		return nil, err
	}
	c.mainModel = c.choose("model", flags.Model, c.Model)
	c.mainURL = c.choose("base_url", flags.BaseURL, c.BaseURL)
	c.RouterModel = c.choose("router_model", flags.RouterModel, c.RouterModel)
	c.choose("api_key", "", "")
	if flags.MaxSteps > 0 {
		c.MaxSteps = flags.MaxSteps
		c.record("max_steps", flags.MaxSteps, "--max-steps")
	}
	for i, dir := range c.Sandbox.Writable {
		c.Sandbox.Writable[i] = expandHome(dir)
	}
	c.checkFormats("rules.formats_off", c.Rules.FormatsOff)
	c.checkFormats("rules.user_formats", c.Rules.UserFormats)
	return c, nil
}

func (c *Config) checkFormats(key string, names []string) {
	if i := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(rules.Formats(), name) }); i >= 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%s: %q is not a format, and is ignored; use %s",
			c.settings[key].Source, names[i], strings.Join(rules.Formats(), ", ")))
	}
}

func (c *Config) choose(key, flag, inFile string) string {
	variable := "AGENT_" + strings.ToUpper(key)
	if flag != "" {
		c.record(key, flag, "--"+strings.ReplaceAll(key, "_", "-"))
	} else if env(variable) != "" {
		c.record(key, env(variable), variable)
	}
	return cmp.Or(flag, env(variable), inFile)
}

// record notes a setting for display, and keeps apart whatever in it is secret.
func (c *Config) record(key string, value any, source string) {
	text := fmt.Sprint(value)
	switch {
	case strings.HasSuffix(key, "api_key_env") && text != "":
		c.SecretVars = append(c.SecretVars, text)
		c.secrets = append(c.secrets, env(text))
	case isHidden(key):
		const credential = `(?i)(headers|\.env)\..*(key|token|secret|auth|password|cookie)`
		if strings.HasSuffix(key, "api_key") || regexp.MustCompile(credential).MatchString(key) {
			c.secrets = append(c.secrets, strings.TrimPrefix(text, "Bearer "))
		}
		text = "(hidden)"
	case strings.HasSuffix(key, "url") || strings.HasSuffix(key, "proxy"): // less its user and its query
		text = regexp.MustCompile(`(?s)^.*(@)|(\?).*`).ReplaceAllString(text, "$2(hidden)$1")
	}
	c.settings[key] = Setting{key, text, source}
}

func isHidden(key string) bool {
	return strings.HasSuffix(key, "api_key") || strings.Contains(key, "headers.") || strings.Contains(key, ".env.")
}

// Settings lists what is set and where, by key, with secrets hidden.
func (c *Config) Settings() []Setting {
	return slices.SortedFunc(maps.Values(c.settings), func(a, b Setting) int { return cmp.Compare(a.Key, b.Key) })
}

// Secrets lists the credentials in the environment and the user's file, longest first. Placeholders such as
// "ollama" or "EMPTY" are left out: hiding them would garble ordinary text.
func (c *Config) Secrets() []string {
	placeholders := []string{"lm-studio", "lmstudio", "not-needed", "placeholder", "password", "anything", "nothing"}
	isPlaceholder := func(s string) bool { return len(s) <= 6 || slices.Contains(placeholders, s) }
	secrets := slices.DeleteFunc(slices.Clone(c.secrets), isPlaceholder)
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(secrets)
}
