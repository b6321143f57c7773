// Package modes holds Agent, Plan and Chat as data: what the model is told, and which tools it is offered.
package modes

import (
	_ "embed"
	"fmt"

	"github.com/BurntSushi/toml"
	"ruleagent/agent"
)

//go:embed modes.toml
var table []byte

// Agent reads, edits and runs commands.
func Agent() agent.Mode { return All()[0] }

// Plan only reads, and is the one mode in which plan rules apply.
func Plan() agent.Mode { return All()[1] }

// Chat changes nothing but rules, and those only on approval.
func Chat() agent.Mode { return All()[2] }

// All returns the modes in the order in which Shift+Tab goes through them.
func All() []agent.Mode {
	var file struct{ Mode []agent.Mode }
	_ = toml.Unmarshal(table, &file) // it is built in, and tested
	return file.Mode
}

// Named returns the mode called agent, plan or chat.
func Named(name string) (agent.Mode, error) {
	for _, m := range All() {
		if m.Name == name {
			return m, nil
		}
	}
	return agent.Mode{}, fmt.Errorf("%q is not a mode; use agent, plan or chat", name)
}

// CarryOut returns the prompt that hands a plan over to Agent mode. The files that it names bring their rules.
func CarryOut(plan string) string { return "Carry out this plan, step by step.\n\n" + plan }
