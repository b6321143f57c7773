package e2e

import (
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestTheModelItsEffortAndItsRouterChangeAtThePrompt(t *testing.T) {
	v := &vendor{}
	w := hostedWorld(t, v, "openrouter/anthropic/big", "price = {input = 10, output = 0}", routedRule)
	term := w.terminal()
	term.enter("/model high", "Changed to high")
	term.enter("write a test", "at least $0.0100")
	term.enter("/cost", "Tokens used", "at least $0.0100")
	term.enter("/new", "new conversation")
	term.enter("/model openrouter/openai/other low", "The model is openrouter/openai/other")
	term.enter("write a test", "tokens:")
	before := term.from
	term.enter("/cost", "Tokens used", "agent>")
	term.lock.Lock()
	w.lacks(ansi.Strip(string(term.seen))[before:], "$")
	term.lock.Unlock()
	term.quit()
	var asked string
	for _, body := range v.bodies {
		asked += body.Get("[model,reasoning_effort]").Raw
	}
	w.has(asked, `["anthropic/claude-haiku-4.5"]["anthropic/big","high"]["openai/gpt-6-luna","none"]["openai/other","low"]`)
}
