package app

import (
	"path/filepath"

	"ruleagent/agent"
	"ruleagent/cmd/internal/config"
)

// AgentOptions returns what the flags and settings say of running commands, for our own model or for a host's.
func (a *App) AgentOptions(listen func(agent.Event)) agent.Options {
	o := agent.Options{Listen: listen, Yes: a.Flags.Yes, Trust: a.Flags.Trust, Secrets: a.secrets}
	if a.Config.Sandbox.Enabled {
		o.Sandbox = &agent.Sandbox{Writable: a.Config.Sandbox.Writable,
			Hidden: []string{filepath.Dir(config.Path())}, ReadOnly: []string{config.StateDir()}}
	}
	return o
}
