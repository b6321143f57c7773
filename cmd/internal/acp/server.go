// Package acp is the front end for editors: the Agent Client Protocol, version 1.
package acp

import (
	"cmp"
	"context"
	"io"
	"net"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/modes"
)

type server struct {
	sdk.Agent // for the methods that we do not offer
	flags     app.Flags
	warn      func(string)
	conn      func() *sdk.AgentSideConnection
	sessions  sync.Map // *session by its id
}

// Serve answers a client until it goes or ctx ends, and then stops all that its sessions have started.
func Serve(ctx context.Context, flags app.Flags, in io.Reader, out io.Writer, warn func(string)) error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // or a write to a dead client would kill us at once
	near, far := net.Pipe()
	sdk.NewConnection(nil, far, far) // with no handler, it answers every request with "Method not found"
	v := &server{Agent: sdk.NewClientSideConnection(nil, near, near), flags: flags, warn: warn}
	v.conn = sync.OnceValue(func() *sdk.AgentSideConnection { return sdk.NewAgentSideConnection(v, out, in) })
	select {
	case <-ctx.Done():
	case <-v.conn().Done():
	}
	for id := range v.sessions.Range {
		v.close(id)
	}
	time.Sleep(100 * time.Millisecond) // the connection does not tell when its last answers have been written
	return ctx.Err()
}

// fault is an error whose text an editor shows. It would show any other as "Internal error".
func fault(text string) error { return sdk.NewRequestError(-32603, text, nil) }

const notOpen = "no session of that id is open; start or load one"

func (v *server) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	can := sdk.AgentCapabilities{LoadSession: true, McpCapabilities: sdk.McpCapabilities{Http: true},
		PromptCapabilities:  sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
		SessionCapabilities: sdk.SessionCapabilities{Close: &sdk.SessionCloseCapabilities{}}}
	us := &sdk.Implementation{Name: "ruleagent", Version: v.flags.Version}
	return sdk.InitializeResponse{ProtocolVersion: 1, AgentInfo: us, AgentCapabilities: can}, nil
}

func (v *server) NewSession(ctx context.Context, r sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	return v.open(ctx, sdk.LoadSessionRequest{Cwd: r.Cwd, McpServers: r.McpServers})
}

func (v *server) LoadSession(ctx context.Context, r sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	v.close(r.SessionId) // a log has one writer
	opened, err := v.open(ctx, r)
	return sdk.LoadSessionResponse{Modes: opened.Modes}, err
}

// open starts a conversation or, given its id, goes on with one and shows it again.
func (v *server) open(ctx context.Context, r sdk.LoadSessionRequest) (_ sdk.NewSessionResponse, err error) {
	s, flags := &session{conn: v.conn()}, v.flags
	flags.Dir = r.Cwd
	s.App, err = app.Open(ctx, flags, v.warn)
	if err == nil {
		o := app.Options{Mode: "agent", Resume: string(r.SessionId), Servers: servers(s.App, r.McpServers)}
		s.prompt, err = s.Interact(ctx, o, s)
	}
	if err != nil {
		return sdk.NewSessionResponse{}, fault(s.Redact(err.Error()))
	}
	past := s.prompt.Agent.Conversation()
	s.id = cmp.Or(r.SessionId, sdk.SessionId(past.ID))
	s.life, s.end = context.WithCancel(context.Background())
	for _, e := range past.Events {
		if e.Type == agent.EventText {
			e.Type = agent.EventDelta
		}
		s.Emit(e)
	}
	state := &sdk.SessionModeState{}
	for _, m := range modes.All() {
		id, title := sdk.SessionModeId(m.Name), strings.ToUpper(m.Name[:1])+m.Name[1:]
		state.AvailableModes = append(state.AvailableModes, sdk.SessionMode{Id: id, Name: title})
		if m.Name == "agent" || m.Name == past.Mode { // Agent comes first
			state.CurrentModeId = id
			s.mode.Store(&m)
		}
	}
	v.sessions.Store(s.id, s)
	context.AfterFunc(ctx, s.offerCommands) // ctx ends once the answer is out, and so the client knows the id
	return sdk.NewSessionResponse{SessionId: s.id, Modes: state}, nil
}

func (v *server) CloseSession(_ context.Context, r sdk.CloseSessionRequest) (sdk.CloseSessionResponse, error) {
	v.close(r.SessionId)
	return sdk.CloseSessionResponse{}, nil
}

func (v *server) close(id any) {
	if found, ok := v.sessions.LoadAndDelete(id); ok {
		s := found.(*session)
		s.end()
		s.busy.Lock()
		defer s.busy.Unlock()
		s.prompt.Close()
	}
}

func (v *server) SetSessionMode(_ context.Context, r sdk.SetSessionModeRequest) (sdk.SetSessionModeResponse, error) {
	s, isOpen := v.sessions.Load(r.SessionId)
	mode, err := modes.Named(string(r.ModeId))
	if !isOpen {
		return sdk.SetSessionModeResponse{}, fault(notOpen)
	} else if err != nil {
		return sdk.SetSessionModeResponse{}, fault(err.Error())
	}
	s.(*session).mode.Store(&mode)
	return sdk.SetSessionModeResponse{}, nil
}

// Prompt is stopped by the connection, which ends ctx when the client cancels.
func (v *server) Prompt(ctx context.Context, r sdk.PromptRequest) (sdk.PromptResponse, error) {
	s, isOpen := v.sessions.Load(r.SessionId)
	if !isOpen {
		return sdk.PromptResponse{}, fault(notOpen)
	}
	reason, err := s.(*session).submit(ctx, r.Prompt)
	return sdk.PromptResponse{StopReason: reason}, err
}
