// Package config gathers settings from flags, the environment, the user's file and the project's, and opens the
// model that they name.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ruleagent/llm"
	"ruleagent/rules"
)

// ProjectFile is the name of a project's settings, in its root.
const ProjectFile = ".ruleagent.toml"

// Flags are the settings given on the command line. Zero values are unset.
type Flags struct {
	Model, BaseURL, RouterModel string
	MaxSteps                    int
}

// Config is the settings in force.
type Config struct {
	RouterModel   string // empty: the main model routes
	MaxSteps      int
	ShowReasoning bool
	Rules         Rules
	Sandbox       Sandbox
	MCP           map[string]MCPServer
	Warnings      []string

	model, baseURL string
	user           file
	settings       map[string]Setting
	providers      []llm.Provider
	otherLocal     []llm.Provider // further addresses at which to look for a local server
}

// Rules is the table [rules].
type Rules struct {
	Budget      int      `toml:"budget"`
	FormatsOff  []string `toml:"formats_off"`
	UserFormats []string `toml:"user_formats"`
}

// Sandbox is the table [sandbox].
type Sandbox struct {
	Enabled  bool     `toml:"enabled"`
	Writable []string `toml:"writable"`
}

// MCPServer is a table [mcp.NAME].
type MCPServer struct {
	Command  string            `toml:"command"`
	Args     []string          `toml:"args"`
	Env      map[string]string `toml:"env"`
	URL      string            `toml:"url"`
	Headers  map[string]string `toml:"headers"`
	ReadOnly []string          `toml:"read_only"` // the tools that Plan and Chat may use
	Timeout  int               `toml:"timeout"`   // seconds
}

// Setting is one line of `agent config`.
type Setting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Source string `json:"source"`
}

// Path is where the user's file is, or would be.
func Path() string { return filepath.Join(xdg("XDG_CONFIG_HOME", ".config"), "config.toml") }

// StateDir is where logs, undo records and trust are kept.
func StateDir() string { return xdg("XDG_STATE_HOME", ".local/state") }

// xdg never returns a relative path, which would let the current repository supply the user's settings.
func xdg(variable, fallback string) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "ruleagent")
	}
	return filepath.Join(home(), fallback, "ruleagent")
}

func home() string {
	if dir, err := os.UserHomeDir(); err == nil && filepath.IsAbs(dir) {
		return dir
	}
	return filepath.FromSlash("/nonexistent")
}

func expandHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(home(), path[1:])
	}
	return path
}

func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// Load reads the settings for the project at root. It does not touch the network.
func Load(flags Flags, root string) (*Config, error) {
	c := &Config{settings: map[string]Setting{}}
	c.user = file{MaxSteps: 100, Reasoning: "dim", Rules: Rules{Budget: 100_000}, Sandbox: Sandbox{Enabled: true}}
	for key, value := range map[string]string{"model": "(detected)", "router_model": "(the main model)",
		"max_steps": "100", "reasoning": "dim", "rules.budget": "100000", "sandbox.enabled": "true"} {
		c.set(key, value, "default")
	}
	c.findProviders()
	if err := c.readUser(); err != nil {
		return nil, err
	}
	u := c.user
	c.MaxSteps, c.ShowReasoning, c.Rules, c.Sandbox, c.MCP = u.MaxSteps, u.Reasoning == "dim", u.Rules, u.Sandbox, u.MCP
	for i, dir := range c.Sandbox.Writable {
		c.Sandbox.Writable[i] = expandHome(dir)
	}
	if err := c.readProject(root); err != nil {
		return nil, err
	}
	c.checkFormats("rules.formats_off", c.Rules.FormatsOff)
	c.checkFormats("rules.user_formats", c.Rules.UserFormats)
	c.model = c.choose("model", flags.Model, u.Model)
	c.baseURL = c.choose("base_url", flags.BaseURL, u.BaseURL)
	c.RouterModel = c.choose("router_model", flags.RouterModel, u.RouterModel)
	c.choose("api_key", "", "")
	if flags.MaxSteps < 0 {
		return nil, errors.New("--max-steps must be 1 or more")
	} else if flags.MaxSteps > 0 {
		c.MaxSteps = flags.MaxSteps
		c.set("max_steps", strconv.Itoa(flags.MaxSteps), "--max-steps")
	}
	return c, nil
}

// checkFormats warns of the first name in a setting that is no format of rules.
func (c *Config) checkFormats(key string, names []string) {
	for _, name := range names {
		if !slices.Contains(rules.Formats(), name) {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s: %q is not a format, and is ignored; use %s",
				c.settings[key].Source, name, strings.Join(rules.Formats(), ", ")))
			return
		}
	}
}

// choose takes the flag, else the variable, else the file.
func (c *Config) choose(key, flag, inFile string) string {
	variable := "AGENT_" + strings.ToUpper(key)
	if flag != "" {
		c.set(key, flag, "--"+strings.ReplaceAll(key, "_", "-"))
	} else if env(variable) != "" {
		c.set(key, env(variable), variable)
	}
	return cmp.Or(flag, env(variable), inFile)
}

// set records a setting for display, less anything secret.
func (c *Config) set(key, value, source string) {
	if isSecret(key) {
		value = "(hidden)"
	} else if strings.HasSuffix(key, "url") || strings.HasSuffix(key, "proxy") {
		if at := strings.LastIndex(value, "@"); at >= 0 {
			value = "(hidden)" + value[at:]
		}
		if address, _, ok := strings.Cut(value, "?"); ok {
			value = address + "?(hidden)"
		}
	}
	c.settings[key] = Setting{key, value, source}
}

func isSecret(key string) bool {
	return strings.HasSuffix(key, "api_key") || strings.Contains(key, "headers.") || strings.Contains(key, ".env.")
}

// Settings lists what is set and where, by key, with secrets hidden.
func (c *Config) Settings() []Setting {
	return slices.SortedFunc(maps.Values(c.settings), func(a, b Setting) int { return cmp.Compare(a.Key, b.Key) })
}

func (c *Config) profiles() []Profile {
	return append(slices.Collect(maps.Values(c.user.Profiles)), c.user.Profile)
}

// SecretVars names the environment variables that child processes must not inherit.
func (c *Config) SecretVars() []string {
	names := []string{"AGENT_API_KEY"}
	for _, p := range c.providers {
		names = append(names, p.KeyVar)
	}
	for _, p := range c.profiles() {
		names = append(names, p.APIKeyEnv)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// Secrets lists the credentials in the environment and the user's file, longest first. Placeholders such as
// "ollama" or "EMPTY" are left out: hiding them would garble ordinary text.
func (c *Config) Secrets() []string {
	var secrets []string
	addNamed := func(values map[string]string) {
		for name, value := range values {
			looksSecret := func(word string) bool { return strings.Contains(strings.ToLower(name), word) }
			if slices.ContainsFunc([]string{"key", "token", "secret", "auth", "password", "cookie"}, looksSecret) {
				secrets = append(secrets, strings.TrimPrefix(value, "Bearer "))
			}
		}
	}
	for _, name := range c.SecretVars() {
		secrets = append(secrets, env(name))
	}
	for _, p := range c.profiles() {
		secrets = append(secrets, p.APIKey)
		addNamed(p.Headers)
	}
	for _, server := range c.MCP {
		addNamed(server.Headers)
		addNamed(server.Env)
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	placeholders := []string{"lm-studio", "lmstudio", "not-needed", "placeholder", "password", "anything", "nothing"}
	return slices.DeleteFunc(slices.Compact(secrets), func(s string) bool { return len(s) <= 6 || slices.Contains(placeholders, s) })
}
