package llm

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"
)

func (c *client) Complete(ctx context.Context, req Request, on func(Delta)) (Reply, error) {
	if on == nil {
		on = func(Delta) {}
	}
	req.MaxTokens = cmp.Or(req.MaxTokens, c.cfg.MaxTokens)
	repairs, lowered, mayRaise, spent := quirks{}, false, req.MaxTokens == 0, 0.0
	for tries := 1; ; {
		x := c.newExchange(req, repairs, on)
		reply, err := x.run(ctx)
		if cost, known := x.cost(); known {
			spent += cost
			reply.Usage.Cost = &spent
		}
		if x.truncated() && x.quirks["low_limit"] && mayRaise && !lowered && req.MaxTokens < 32_768 {
			req.MaxTokens = max(4*req.MaxTokens, 8192)
			x.void("the reply reached the output limit", 0)
			continue
		}
		if err == nil {
			x.remember(repairs)
			return reply, nil
		}
		if ctx.Err() != nil {
			return Reply{}, ctx.Err()
		}
		f := c.asFailure(err)
		var wait time.Duration
		switch limit, repair := x.limitFor(f), x.repairFor(f, repairs); {
		case limit >= 128 && limit != x.req.MaxTokens && !lowered:
			req.MaxTokens, lowered = limit, true
		case f.Overflow:
			x.void("the prompt did not fit", 0)
			return Reply{}, c.overflow(ctx, f)
		case repair != "":
			repairs[repair] = !x.quirks[repair]
		case tries >= f.Tries:
			return Reply{}, c.explain(f, tries)
		default:
			wait = c.backoff << (tries - 1)
			wait = cmp.Or(f.wait, wait+rand.N(wait/4+1))
			tries++
		}
		if f.Tell != "" {
			req.Messages = append(slices.Clip(req.Messages), Message{Role: "user", Content: f.Tell})
		}
		x.void(c.redact(f.Cause), wait)
		select {
		case <-ctx.Done():
			return Reply{}, ctx.Err()
		case <-time.After(wait):
		}
	}
}

// limitFor returns an output limit that may cure a refusal. Some servers count the limit as part of the prompt.
func (x *exchange) limitFor(f *failure) int {
	if !f.Overflow || f.said == "" {
		return count(f.said, "output")
	}
	if requested := count(f.said, "requested"); requested > 0 {
		return x.req.MaxTokens - (requested - f.window)
	}
	return min(x.req.MaxTokens, (f.window-x.req.tokens())/2)
}

// repairFor names a quirk whose change may cure a refusal, if one is left. Each changes once, so that repairs end.
func (x *exchange) repairFor(f *failure, made quirks) string {
	for _, r := range failures().Repairs {
		_, tried := made[r.Quirk]
		futile := r.Needs != "" && !regexp.MustCompile(r.Needs).Match(x.sent) ||
			r.Quirk == "responses" && x.cfg.API != "" || r.Quirk == "few_tools" && len(x.req.Tools) <= maxTools
		open := f.Refusal && !tried && !futile && x.quirks[r.Quirk] == r.Off
		if open && regexp.MustCompile(r.Match).MatchString(f.said) {
			return r.Quirk
		}
	}
	return ""
}

// remember keeps the repairs that led to a reply, and says what was lost. Those of a failed request prove nothing.
func (x *exchange) remember(repairs quirks) {
	x.mu.Lock()
	maps.Copy(x.learned, repairs)
	x.mu.Unlock()
	for _, repair := range slices.Sorted(maps.Keys(repairs)) {
		if notice := failures().Notices[repair]; notice != "" {
			x.on(Delta{Notice: x.Name() + " " + notice})
		}
	}
	if x.truncated() {
		x.on(Delta{Notice: x.Name() + " " + failures().Notices["truncated"]})
	}
}
