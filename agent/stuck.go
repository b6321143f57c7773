package agent

import (
	"fmt"
	"slices"

	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/text"
	"ruleagent/llm"
)

const (
	maxRepeats  = 5
	maxFailures = 12
)

// stuck notices a model that is going nowhere.
type stuck struct {
	recent   []string // the last two calls with their results, since a model can also go back and forth
	repeats  int      // calls in a row that brought nothing new, and the one before them
	failures int      // steps in a row
	worked   bool     // some call of this step did
}

// note counts a call, and returns a warning for the model when it repeats itself.
func (s *stuck) note(call llm.Call, output string, failed bool) string {
	this := text.Digest([]byte(call.Name + call.Args + output))
	if !slices.Contains(s.recent, this) { // anything new is progress, as an edit between two test runs is
		s.repeats = 0
	}
	s.recent = append(s.recent[max(0, len(s.recent)-1):], this)
	s.repeats++
	s.worked = s.worked || !failed
	if s.repeats >= 2 {
		return "\n(This is the same call with the same result as before. Do something else, or answer the user.)"
	}
	return ""
}

// circling reports whether the model is repeating calls that work.
func (s *stuck) circling() bool { return s.repeats >= 3 && s.failures == 0 }

// endStep returns an error if the turn should stop.
func (s *stuck) endStep() error {
	s.failures++
	if s.worked {
		s.failures, s.worked = 0, false
	}
	const advice = "rephrase the request, or try another model"
	if s.repeats >= maxRepeats {
		return fmt.Errorf("%w: the model repeated the same calls %d times; %s", ErrLimit, s.repeats, advice)
	} else if s.failures >= maxFailures {
		return fmt.Errorf("%w: %d steps in a row failed; %s", ErrLimit, s.failures, advice)
	}
	return nil
}

func (t *turn) mayConclude() bool { return t.options.Mode.Conclude != "" && !t.toolless }

// withdrawTools asks for the answer now: a model that only reads may well know enough.
func (t *turn) withdrawTools() error {
	t.toolless = true
	t.out.notice("The model is getting nowhere, so it is asked to answer without tools.")
	return t.say(llm.Message{Role: "user", Content: t.options.Mode.Conclude}, journal.Record{})
}
