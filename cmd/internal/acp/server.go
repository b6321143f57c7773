// Package acp is the front end for editors: the Agent Client Protocol, version 1.
package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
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
	flags    app.Flags
	warn     func(string)
	conn     func() *sdk.AgentSideConnection
	sessions sync.Map // *session by its id
}

// Serve answers a client until it goes or ctx ends, and then stops all that its sessions have started.
func Serve(ctx context.Context, flags app.Flags, in io.Reader, out io.Writer, warn func(string)) error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // or a write to a dead client would kill us at once
	v := &server{flags: flags, warn: warn}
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

func (v *server) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	can := sdk.AgentCapabilities{LoadSession: true, McpCapabilities: sdk.McpCapabilities{Http: true},
		PromptCapabilities:  sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
		SessionCapabilities: sdk.SessionCapabilities{Close: &sdk.SessionCloseCapabilities{}}}
	us := &sdk.Implementation{Name: "ruleagent", Version: v.flags.Version}
	return sdk.InitializeResponse{ProtocolVersion: 1, AgentInfo: us, AgentCapabilities: can}, nil
}

func (v *server) NewSession(ctx context.Context, r sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	opened, err := v.open(ctx, "", r.Cwd, r.McpServers)
	return opened, explained(err)
}

func (v *server) LoadSession(ctx context.Context, r sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	v.close(r.SessionId) // a log has one writer
	opened, err := v.open(ctx, r.SessionId, r.Cwd, r.McpServers)
	return sdk.LoadSessionResponse{Modes: opened.Modes}, explained(err)
}

// open starts a conversation or, given its id, goes on with one and shows it again.
func (v *server) open(ctx context.Context, id sdk.SessionId, dir string, given []sdk.McpServer) (
	r sdk.NewSessionResponse, err error) {
	if !filepath.IsAbs(dir) {
		return r, fmt.Errorf("the folder %q is relative; give cwd as an absolute path", dir)
	}
	s, flags := &session{conn: v.conn(), id: id}, v.flags
	flags.Dir = dir
	s.App, err = app.Open(ctx, flags, v.warn)
	if err == nil {
		o := app.Options{Mode: "agent", Resume: string(id), Servers: servers(s.App, given)}
		s.prompt, err = s.Interact(ctx, o, s)
	}
	if err != nil {
		return r, errors.New(s.Redact(err.Error()))
	}
	past := s.prompt.Agent.Conversation()
	s.id = cmp.Or(id, sdk.SessionId(past.ID))
	s.life, s.end = context.WithCancel(context.Background())
	for _, e := range past.Events {
		s.Emit(e)
	}
	state := &sdk.SessionModeState{CurrentModeId: sdk.SessionModeId(cmp.Or(past.Mode, "agent"))}
	for _, m := range modes.All() {
		title := strings.ToUpper(m.Name[:1]) + m.Name[1:]
		state.AvailableModes = append(state.AvailableModes, sdk.SessionMode{Id: sdk.SessionModeId(m.Name), Name: title})
		if m.Name == past.Mode {
			s.prompt.SetMode(m)
		}
	}
	v.sessions.Store(s.id, s)
	context.AfterFunc(ctx, s.offerCommands) // ctx ends once the answer is out, and so the client knows the id
	return sdk.NewSessionResponse{SessionId: s.id, Modes: state}, nil
}

func (v *server) find(id sdk.SessionId) (*session, error) {
	if s, ok := v.sessions.Load(id); ok {
		return s.(*session), nil
	}
	return nil, explained(fmt.Errorf("no session %q is open; start or load one", id))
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
	s, findErr := v.find(r.SessionId)
	mode, err := modes.Named(string(r.ModeId))
	if findErr == nil && err == nil {
		s.nextMode.Store(&mode)
	}
	return sdk.SetSessionModeResponse{}, cmp.Or(findErr, explained(err))
}

// Prompt runs a message or a /command. A fault that has been shown is no error, unless it is the model's.
func (v *server) Prompt(request context.Context, r sdk.PromptRequest) (sdk.PromptResponse, error) {
	s, err := v.find(r.SessionId)
	if err != nil {
		return sdk.PromptResponse{}, err
	}
	ctx, stop := context.WithCancel(s.life)
	defer stop()
	context.AfterFunc(request, stop)
	s.busy.Lock()
	defer s.busy.Unlock()
	message, unread := read(s.Workspace, s.prompt.Next, r.Prompt)
	if unread == nil && cmp.Or(request.Err(), ctx.Err()) == nil {
		err = s.submit(ctx, message)
	}
	switch {
	case cmp.Or(request.Err(), ctx.Err()) != nil:
		return sdk.PromptResponse{StopReason: sdk.StopReasonCancelled}, nil
	case errors.Is(err, agent.ErrLimit):
		return sdk.PromptResponse{StopReason: sdk.StopReasonMaxTurnRequests}, nil
	case errors.Is(err, agent.ErrModel):
		return sdk.PromptResponse{}, explained(errors.New(s.Redact(err.Error())))
	}
	return sdk.PromptResponse{StopReason: sdk.StopReasonEndTurn}, explained(unread)
}

// Cancel has nothing to do: the connection ends the prompt's context.
func (*server) Cancel(context.Context, sdk.CancelNotification) error { return nil }

// explained makes an error's text its message, which is what an editor shows.
func explained(err error) error {
	if err == nil {
		return nil
	}
	return sdk.NewRequestError(-32603, err.Error(), nil)
}

// The connection needs the methods below, although Initialize offers none of them.

func (*server) Authenticate(context.Context, sdk.AuthenticateRequest) (r sdk.AuthenticateResponse, _ error) {
	return r, sdk.NewMethodNotFound(sdk.AgentMethodAuthenticate)
}

func (*server) Logout(context.Context, sdk.LogoutRequest) (r sdk.LogoutResponse, _ error) {
	return r, sdk.NewMethodNotFound(sdk.AgentMethodLogout)
}

func (*server) ListSessions(context.Context, sdk.ListSessionsRequest) (r sdk.ListSessionsResponse, _ error) {
	return r, sdk.NewMethodNotFound(sdk.AgentMethodSessionList)
}

func (*server) ResumeSession(context.Context, sdk.ResumeSessionRequest) (r sdk.ResumeSessionResponse, _ error) {
	return r, sdk.NewMethodNotFound(sdk.AgentMethodSessionResume)
}

func (*server) DeleteSession(context.Context, sdk.DeleteSessionRequest) (r sdk.DeleteSessionResponse, _ error) {
	return r, sdk.NewMethodNotFound(sdk.AgentMethodSessionDelete)
}

func (*server) SetSessionConfigOption(context.Context, sdk.SetSessionConfigOptionRequest) (
	r sdk.SetSessionConfigOptionResponse, _ error) {
	return r, sdk.NewMethodNotFound(sdk.AgentMethodSessionSetConfigOption)
}
