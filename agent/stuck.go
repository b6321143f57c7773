package agent

import (
	"fmt"
	"slices"

	"ruleagent/agent/internal/text"
	"ruleagent/llm"
)

// stuck notices a model that is going nowhere.
type stuck struct {
	recent   []string // the last two calls with their results, since a model can also go back and forth
	repeats  int      // calls in a row that brought nothing new, and the one before them
	failures int      // steps in a row in which no call worked
}

// note counts a call, and returns a warning for the model when it repeats itself.
func (s *stuck) note(call llm.Call, output string, failed bool) string {
	this := text.Digest([]byte(call.Name + call.Args + output))
	if !slices.Contains(s.recent, this) { // anything new is progress, as an edit between two test runs is
		s.repeats = 0
	}
	s.recent = append(s.recent[max(0, len(s.recent)-1):], this)
	s.repeats++
	if !failed {
		s.failures = 0
	}
	if s.repeats >= 2 {
		return "\n(This is the same call with the same result as before. Do something else, or answer the user.)"
	}
	return ""
}

func (s *stuck) verdict() error {
	const maxRepeats, maxFailures = 5, 12
	const advice = "rephrase the request, or try another model"
	if s.repeats >= maxRepeats {
		return fmt.Errorf("%w: the model repeated the same calls %d times; %s", ErrLimit, s.repeats, advice)
	} else if s.failures >= maxFailures {
		return fmt.Errorf("%w: %d steps in a row failed; %s", ErrLimit, s.failures, advice)
	}
	return nil
}
