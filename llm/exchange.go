package llm

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	openai "github.com/sashabaranov/go-openai"
)

// An exchange is one streamed request. It stands between go-openai and the network: going out it adds what the
// library cannot express, and coming back it reduces the body to the plain events that the library can read.
type exchange struct {
	*client
	ctx    context.Context
	cancel context.CancelCauseFunc
	fields []byte // JSON members that replace "messages":null

	body                io.ReadCloser
	lines               *bufio.Reader
	pending             []byte
	started, done       bool         // done: the server marked the end
	lastByte, lastPiece atomic.Int64 // when a byte, and a piece of the reply, last arrived, as time since began
	began               time.Time
}

func (c *client) newExchange(ctx context.Context) *exchange {
	x := &exchange{client: c, began: time.Now()}
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	go x.watch()
	return x
}

func (x *exchange) library() *openai.Client {
	cfg := openai.DefaultConfig("")
	cfg.BaseURL, cfg.HTTPClient = x.endpoint(), x
	return openai.NewClientWithConfig(cfg)
}

// progress notes that a piece of the reply arrived. An event that holds none is only a keep-alive.
func (x *exchange) progress(piece string) {
	if piece != "" {
		x.lastPiece.Store(int64(time.Since(x.began)))
	}
}

// watch ends an exchange with a server that hangs. Keep-alives, or a local server that answers a second request
// while it reads a long prompt, buy more time, up to twelve times the limit.
func (x *exchange) watch() {
	for wait := x.silence; ; {
		select {
		case <-x.ctx.Done():
			return
		case <-time.After(wait):
		}
		now := time.Since(x.began)
		quiet, idle := now-time.Duration(x.lastByte.Load()), now-time.Duration(x.lastPiece.Load())
		wait = x.silence - quiet
		patient := x.local && x.cfg.Timeout == 0
		if wait <= 0 && patient && x.ask(x.ctx, x.endpoint()+"/models", nil, new(any)) == nil {
			wait = x.silence
		}
		if wait <= 0 || idle >= 12*x.silence {
			x.cancel(&failure{cause: fmt.Sprintf("no answer for %s", idle.Round(time.Second)), tries: 2,
				next: "check the server, or raise timeout in the config"})
			return
		}
	}
}

// interrupted reports whether err is the connection's doing, and not something that the server said.
func (x *exchange) interrupted(err error) bool {
	_, network := errors.AsType[net.Error](err)
	_, silent := errors.AsType[*failure](context.Cause(x.ctx))
	return network || silent || errors.Is(err, io.ErrUnexpectedEOF)
}

// Do implements openai.HTTPDoer.
func (x *exchange) Do(req *http.Request) (*http.Response, error) {
	if x.fields != nil {
		envelope, err := io.ReadAll(req.Body)
		if err != nil {
			return nil, err
		}
		body := bytes.Replace(envelope, []byte(`"messages":null`), x.fields, 1)
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	resp, err := x.send(req)
	if err != nil {
		return nil, err
	}
	x.body, x.lines, resp.Body = resp.Body, bufio.NewReader(io.LimitReader(resp.Body, maxReply)), x
	return resp, nil
}

// Close reads on for a moment first, because only a connection that was read to its end is used again.
func (x *exchange) Close() error {
	if x.done {
		defer time.AfterFunc(20*time.Millisecond, func() { x.cancel(nil) }).Stop()
		_, _ = io.Copy(io.Discard, x.lines)
	}
	return x.body.Close()
}

func (x *exchange) Read(p []byte) (int, error) {
	for len(x.pending) == 0 {
		event, err := x.next()
		if err != nil {
			return 0, err
		}
		if rest, ok := bytes.CutPrefix(event, []byte("{")); ok {
			// The space keeps go-openai from taking an event that starts with "error" and discarding its details.
			x.pending = fmt.Appendf(nil, "data: { %s\n", rest)
		}
	}
	n := copy(p, x.pending)
	x.pending = x.pending[n:]
	return n, nil
}

// next returns the JSON on the next line, or nothing for a line that holds none.
func (x *exchange) next() ([]byte, error) {
	if x.done {
		return nil, io.EOF
	}
	line, err := x.lines.ReadBytes('\n')
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	if len(line) == 0 && err != nil {
		return nil, err
	}
	x.lastByte.Store(int64(time.Since(x.began)))
	first := !x.started && len(line) > 0
	x.started = x.started || first
	switch name, value, _ := bytes.Cut(line, []byte(":")); {
	case first && line[0] == '<':
		return nil, &failure{cause: "the answer is a web page", next: "check the base URL, which usually ends in /v1"}
	case first && (line[0] == '{' || line[0] == '['): // the server did not stream
		rest, err := io.ReadAll(x.lines)
		var whole bytes.Buffer
		if err != nil || json.Compact(&whole, append(line, rest...)) != nil {
			return nil, cmp.Or(err, io.ErrUnexpectedEOF)
		}
		x.done = true
		return bytes.Trim(whole.Bytes(), "[]"), nil
	case string(name) == "error": // older llama.cpp
		return fmt.Appendf(nil, `{"error":%s}`, value), nil
	case string(name) == "data":
		value = bytes.TrimSpace(value)
		x.done = string(value) == "[DONE]"
		return value, nil
	}
	return nil, nil
}

// each decodes a stream's events into T, until the stream or handle ends it.
func each[T any](recv func() ([]byte, error), handle func(event *T, raw []byte) error) error {
	for {
		raw, err := recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		var event T
		if err := json.Unmarshal(raw, &event); err != nil {
			// Skipping the event could lose a piece of a file that is being written.
			return &failure{cause: "a part of the reply is unreadable (" + err.Error() + ")", tries: 3, next: "try again"}
		}
		if err := handle(&event, raw); err != nil {
			return err
		}
	}
}
