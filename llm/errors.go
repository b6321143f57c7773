package llm

import (
	"cmp"
	"context"
	_ "embed" // for failures.toml
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/tidwall/gjson"
)

// A failure is an error understood: what happened, and what to do about it. failures.toml explains the fields.
type failure struct {
	Match, Provider, Cause, Next, Tell string
	Keyless, Overflow, Refusal, Answer bool
	Tries                              int

	said   string        // the text that Match is for
	kind   error         // what callers may test for with errors.Is, or nil
	wait   time.Duration // how long the server asked us to wait
	window int           // with Overflow, if known
}

func (f *failure) Error() string { return f.Cause }
func (f *failure) Unwrap() error { return f.kind }

type failureTable struct {
	Quirks, Numbers, Notices map[string]string
	Errors                   []failure
	Repairs                  []struct {
		Match, Needs, Quirk string
		Off                 bool
	}
}

//go:embed failures.toml
var failuresFile string

var failures = sync.OnceValue(func() (table failureTable) {
	_, _ = toml.Decode(failuresFile, &table) // the tests read it
	return table
})

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// classify is the one place that decides what an error means.
func (c *client) classify(status int, header http.Header, text, cause string) *failure {
	said := strings.ToLower(fmt.Sprint(status, " ", oneLine(text)))
	rows := failures().Errors
	f := rows[slices.IndexFunc(rows, func(row failure) bool { // the last row fits everything
		ours := (row.Provider == "" || row.Provider == c.cfg.Provider) && (!row.Keyless || c.cfg.APIKey == "")
		return ours && regexp.MustCompile(row.Match).MatchString(said)
	})]
	fill := strings.NewReplacer("{cause}", cause, "{model}", c.cfg.Model,
		"{key}", cmp.Or(c.preset.KeyVar, "AGENT_API_KEY"), "{location}", header.Get("Location")).Replace
	f.Cause, f.Next, f.Tell = fill(cmp.Or(f.Cause, "{cause}")), fill(f.Next), fill(f.Tell)
	f.said, f.wait, f.window = said, retryAfter(header, said), count(said, "window")
	if f.Tries > 0 && f.wait > 2*time.Minute {
		f.Tries, f.Next = 0, fmt.Sprintf("try again in %s, or use another model", f.wait.Round(time.Second))
	}
	return &f
}

// number finds in what a server said one of the figures that failures.toml names.
func number(said, name string) string {
	match := regexp.MustCompile(failures().Numbers[name] + "|$").FindStringSubmatch(said)
	return strings.Join(match[1:], "")
}

func count(said, name string) int {
	n, _ := strconv.ParseInt(number(said, name), 10, 32)
	return int(n)
}

// asFailure takes any error that is not yet understood for the network's.
func (c *client) asFailure(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // the URL may hold a secret
	}
	return c.classify(0, nil, err.Error(), err.Error())
}

// serverError reads an error that is flat, under "error", in a list, or not JSON. Status 200 means inside a stream.
func (c *client) serverError(status int, header http.Header, body string) *failure {
	shown := c.redact(body) // before anything is shortened, or a part of the key could stay
	e := first(gjson.Parse(shown), "0.error", "error", "0", "@this")
	message := cmp.Or(e.Get("message").Str, e.Get("detail").Str, e.Str, shown)
	message += " " + e.Get("metadata.raw").Str // a gateway keeps the provider's words here
	message = fmt.Sprintf("%.400s", strings.TrimSuffix(oneLine(message), "."))
	if status != http.StatusOK {
		return c.classify(status, header, body, strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", status, message), ": "))
	}
	status = int(e.Get("code").Num)
	if status < 400 || status >= 600 {
		status = http.StatusBadGateway
	}
	return c.classify(status, header, body, "the server failed mid-reply: "+message)
}

// first returns the first of the paths that has a value other than null, "" or 0: servers spell a thing in many ways.
func first(value gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if found := value.Get(path); found.String() != "" && found.Raw != "0" {
			return found
		}
	}
	return gjson.Result{}
}

// retryAfter is 0 when the server leaves the wait to us.
func retryAfter(h http.Header, said string) time.Duration {
	millis, _ := time.ParseDuration(h.Get("Retry-After-Ms") + "ms")
	wait, _ := time.ParseDuration(h.Get("Retry-After") + "s")
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		wait = time.Until(at)
	}
	inWords, _ := time.ParseDuration(number(said, "wait"))
	return max(cmp.Or(millis, wait, inWords), 0)
}

// explain turns the last failure into the error that the user reads. It holds nothing that is not redacted.
func (c *client) explain(f *failure, tries int) error {
	text := fmt.Sprintf("%s at %s: %s", cmp.Or(c.cfg.Model, "the server"), c.endpoint(), f.Cause)
	if tries > 1 {
		text += fmt.Sprintf(" (tried %d times)", tries)
	}
	return &failure{Cause: c.redact(text + "; " + f.Next), kind: f.kind}
}

// redact hides credentials, which servers echo. A very short one is a placeholder, whose hiding would garble the text.
func (c *client) redact(text string) string {
	password, _ := c.base.User.Password()
	secrets := []string{c.cfg.APIKey, password, c.base.RawQuery}
	for _, value := range c.cfg.Headers {
		secrets = append(secrets, strings.TrimPrefix(value, "Bearer "))
	}
	for _, secret := range secrets {
		if len(secret) >= 4 {
			escaped := strings.ReplaceAll(secret, "/", `\/`)
			text = strings.NewReplacer(secret, "[hidden]", escaped, "[hidden]").Replace(text)
		}
	}
	return text
}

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
