package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/text"
	"ruleagent/git"
	"ruleagent/llm"
	"ruleagent/rules"
)

const commitRequest = "Write the git commit message for this diff, as the rules and the recent commits suggest. " +
	"Reply with the message only."

var errNotCommitted = fmt.Errorf("%w, so nothing was committed", ErrViolation)

// Commit commits only the agent's changes once the user has seen a message, which hint steers. It returns git's output.
func (a *Agent) Commit(ctx context.Context, hint string) (string, error) {
	g := newGate(a.s, "checks before a commit", a.s.log.Turns)
	defer g.work.Close()
	if g.w.Repo.Incoming() != "" {
		return "", errors.New("a merge, rebase or cherry-pick is under way, and must be committed whole; finish it with git")
	}
	changes, err := g.toCommit(ctx)
	if err := errors.Join(err, g.rules.discover(ctx)); err != nil {
		return "", err
	}
	if _, err := g.judgeCommit(ctx, changes, ""); err != nil { // before a message is paid for
		return "", err
	}
	return a.commit(ctx, g, changes, hint)
}

// commit proposes a message, and another for each no that comes with a reason.
func (a *Agent) commit(ctx context.Context, g *gate, changes []git.Change, hint string) (string, error) {
	message, err := commitMessage(ctx, g.session, changes, hint)
	if err != nil {
		return "", err
	}
	v, err := g.judgeCommit(ctx, changes, message)
	if err != nil {
		return "", err
	}
	paths := git.Paths(changes)
	answer := Answer{Yes: true}
	if !g.options.Yes {
		answer = g.ask(ctx, Question{Title: "Commit " + strings.Join(paths, ", ") + " with this message?", Command: message})
	}
	if !answer.Yes && answer.Reason != "" {
		return a.commit(ctx, g, changes, fmt.Sprintf("%s\nThe user refused %q, and said: %s", hint, message, answer.Reason))
	} else if !answer.Yes {
		return "Nothing was committed. /commit WORDS steers the message.", nil
	}
	if err := g.obey(ctx, v); errors.Is(err, errBroken) {
		return "", errNotCommitted
	} else if err != nil {
		return "", err
	}
	output, err := g.w.Repo.Commit(ctx, paths, message)
	if err == nil {
		a.Tell(fmt.Sprintf("The user committed %s, as %q.", text.Clip(strings.Join(paths, ", "), 1000), text.Title(message)))
	}
	return output, err
}

func (g *gate) judgeCommit(ctx context.Context, changes []git.Change, message string) (guard.Verdict, error) {
	v, err := g.guard.BeforeCommit(ctx, changes, message)
	v = g.settle(ctx, g.guard.WithCommand(v, "git", "commit"), "")
	g.warn(v.Warnings)
	g.out.violations(v.Violations)
	if len(v.Violations) > 0 {
		return v, errNotCommitted
	}
	return v, err
}

// toCommit returns the uncommitted files that the agent changed, asking about any that may hold the user's work too.
func (g *gate) toCommit(ctx context.Context) (changes []git.Change, err error) {
	pending, err := g.ledger.Uncommitted(ctx, g.log.ID)
	if err != nil {
		return nil, err
	}
	for _, p := range pending {
		if p.Doubt == "" || g.ask(ctx, Question{Title: p.Doubt, Diff: Diff(p.Change)}).Yes {
			changes = append(changes, p.Change)
		}
	}
	if len(changes) == 0 {
		return nil, errors.New("there is no uncommitted change of the agent's to commit")
	}
	return changes, nil
}

func commitMessage(ctx context.Context, s *session, changes []git.Change, hint string) (string, error) {
	routed := route(ctx, s, s.rules.view().Candidates(), commitRequest)
	view := s.rules.view(slices.Concat(routed.Uses, routed.Fallback)...)
	system := rules.Preamble + "\n\n" + strings.Join(slices.Sorted(maps.Values(view.Prompt())), "\n")
	log, _ := s.w.Repo.Query(ctx, "log", "", "")               // there may be no commit yet
	diff := s.options.redact(diffHiding(s.w.Private, changes)) // before a cut can split a secret
	request := fmt.Sprintf("Recent commits:\n%s\n\nThe task was: %s\n\n%s\n\n%s %s",
		text.Clip(log, 800), recent(s.log.Messages), text.Clip(diff, s.rules.resultLimit()), commitRequest, hint)
	s.out.working("writing the commit message")
	messages := aside(s.options.redact(system), s.shown(request))
	reply, err := s.options.Model.Complete(ctx, llm.Request{Messages: messages}, nil)
	message := strings.TrimSpace(reply.Message.Content)
	if _, fenced, ok := strings.Cut(message, "\n"); ok && strings.HasPrefix(message, "```") {
		message = strings.TrimSpace(strings.TrimSuffix(fenced, "```"))
	}
	if err != nil || message == "" {
		return "", fmt.Errorf("%w: %w", ErrModel, cmp.Or(err, errors.New("it wrote no message; try again")))
	}
	return message, nil
}
