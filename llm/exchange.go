package llm

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// An exchange is one streamed request. A protocol sends req with Do, and is given each event that read finds for the
// assembler; silence, errors and the end of the stream are handled here for all of them.
type exchange struct {
	*client
	assembler
	req    Request
	quirks quirks
	fields object // members of the request that the protocol's library is not given, by path
	ctx    context.Context
	cancel context.CancelCauseFunc
	quiet  *time.Timer // reset by a keep-alive, or a piece of the reply

	sent []byte
	body *bufio.Reader
	done bool // the server marked the end
}

// patience is how many times the limit on silence a server may take while it shows that it is alive.
const patience = 12

func (x *exchange) run(ctx context.Context) (Reply, error) {
	if err := x.stream(ctx); err != nil {
		return Reply{}, err
	}
	if err := cmp.Or(x.checkFit(ctx), x.checkEnding()); err != nil {
		return Reply{}, err
	}
	msg, err := x.message(x.author())
	usage := x.usage
	if usage.Input == 0 {
		usage = Usage{Input: x.req.tokens(), Output: msg.tokens() + Tokens(x.reasoning.String()), Estimated: true}
	}
	return Reply{Message: msg, Usage: usage}, err
}

// checkEnding refuses a reply that was cut, or that the server marks as filtered, refused or malformed.
func (x *exchange) checkEnding() error {
	ending := x.finish
	switch {
	case x.refusal != "":
		ending = fmt.Sprintf("refusal: %.400s", oneLine(x.refusal))
	case ending == "" && !x.done && !x.cfg.TrustEOF:
		ending = "unmarked"
	case x.truncated() && len(x.calls) == 0: // a call can be answered, and made again in a smaller form
		ending = "truncated"
	case slices.Contains([]string{"", "stop", "tool_calls", "end_turn", "tool_use"}, ending): // spares the table
		return nil
	}
	if f := x.classify(http.StatusOK, nil, ending, ending); !f.Answer {
		return f
	}
	return nil
}

func (x *exchange) stream(ctx context.Context) error {
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	defer x.cancel(nil) // which closes the body too
	x.quiet = time.AfterFunc(x.silence, x.onSilence)
	defer x.quiet.Stop()
	idle := time.AfterFunc(patience*x.silence, func() { x.giveUp(patience * x.silence) })
	defer idle.Stop()
	x.progress = func(piece string) {
		if piece != "" {
			x.quiet.Reset(x.silence)
			idle.Reset(patience * x.silence)
		}
	}
	x.replay = replay{Extra: map[int]json.RawMessage{}, Thoughts: map[int]object{}}
	send, add := x.sendChat, x.addChunk
	if x.quirks["responses"] {
		send, add = x.sendResponses, x.addEvent
	} else if x.cfg.API == messagesAPI {
		send, add = x.sendMessages, x.addMessageEvent
	}
	err := send()
	if err == nil {
		err = x.read(add)
	}
	if err != nil {
		return cmp.Or(context.Cause(x.ctx), err) // why it was cancelled, if it was
	}
	return ctx.Err()
}

// onSilence gives up on a server that hangs. A local one that answers a second request is reading a long prompt.
func (x *exchange) onSilence() {
	local := x.preset.Local || x.base.Hostname() == "localhost" || net.ParseIP(x.base.Hostname()).IsLoopback()
	if local && x.cfg.Timeout == 0 && x.askNative(x.ctx, "/v1/models", nil).Exists() {
		x.quiet.Reset(x.silence)
		return
	}
	x.giveUp(x.silence)
}

func (x *exchange) giveUp(waited time.Duration) {
	x.cancel(&failure{Cause: fmt.Sprint("no answer for ", waited), Tries: 2,
		Next: "check the server, or raise timeout in the config"})
}

func (x *exchange) library() *openai.Client {
	cfg := openai.DefaultConfig("")
	cfg.BaseURL, cfg.HTTPClient = x.endpoint(), x
	return openai.NewClientWithConfig(cfg)
}

// Do carries the requests of both vendors' libraries. It adds what they cannot express, and keeps the body for
// read, because their readers do not tell a cut stream from a finished one, and go-openai's loses errors.
func (x *exchange) Do(req *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(req.Body) // it is in memory
	x.sent = edit(body, x.fields)
	for _, rewrite := range presets("rewrites").Array() {
		r := rewrite.Map()
		if x.quirks[r["quirk"].Str] && gjson.GetBytes(x.sent, r["if"].Str).Raw == r["is"].Str {
			x.sent = edit(x.sent, r["set"].Value().(object))
			req.Header["Anthropic-Beta"] = append(req.Header["Anthropic-Beta"], strings.Fields(r["beta"].Str)...)
		}
	}
	resp, err := x.send(x.ctx, req.Method, req.URL.String(), req.Header, x.sent)
	if err == nil {
		x.body = bufio.NewReader(io.LimitReader(resp.Body, maxReply))
	}
	return resp, err
}

// read passes each event to add, until the stream ends or reports an error.
func (x *exchange) read(add func(event gjson.Result)) error {
	for started := false; !x.done; {
		line, err := x.body.ReadString('\n')
		line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
		switch {
		case line == "" && (errors.Is(err, io.EOF) || err != nil && x.finish != ""): // at most the usage is lost
			return nil
		case line == "" && err != nil:
			return err
		case line == "":
			continue
		case !started && line[0] == '<':
			return &failure{Cause: "the answer is a web page", Next: "check the base URL, which usually ends in /v1"}
		case !started && (line[0] == '{' || line[0] == '['): // the server did not stream
			rest, _ := io.ReadAll(x.body) // if it is cut, it is not valid
			line, x.done = "data:"+strings.Trim(line+string(rest), "[] \r\n"), true
		}
		started = true
		if err := x.readLine(strings.ToValidUTF8(line, "\ufffd"), add); err != nil {
			return err
		}
	}
	// Only a connection that was read to its end is used again.
	defer time.AfterFunc(20*time.Millisecond, func() { x.cancel(nil) }).Stop()
	_, _ = io.Copy(io.Discard, x.body)
	return nil
}

func (x *exchange) readLine(line string, add func(event gjson.Result)) error {
	name, value, _ := strings.Cut(line, ":")
	value = strings.TrimSpace(value)
	event := gjson.Parse(value)
	switch {
	case name == "" || name == "event" && (value == "ping" || value == "keepalive"):
		x.quiet.Reset(x.silence)
	case name == "data" && value == "[DONE]":
		x.done = true
	case name == "error": // older llama.cpp
		return x.serverError(http.StatusOK, nil, value)
	case name != "data" || !event.IsObject():
	case !json.Valid([]byte(value)): // skipping it could lose a piece of a file that is being written
		return &failure{Cause: "a part of the reply is unreadable", Tries: 3, Next: "try again"}
	case event.Get("type").Str == "response.failed":
		return x.serverError(http.StatusOK, nil, event.Get("response.error").Raw)
	case first(event, "error").Exists() || first(event, "choices.0.finish_reason", "type", "object").Str == "error":
		return x.serverError(http.StatusOK, nil, value)
	default:
		add(event)
	}
	return nil
}
