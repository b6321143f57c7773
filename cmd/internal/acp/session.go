package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"
	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/mcp"
	"ruleagent/cmd/internal/term"
	"ruleagent/llm"
)

// session is one conversation, and its app.UI: it turns events into updates, and questions into requests.
type session struct {
	*app.App
	conn   *sdk.AgentSideConnection
	id     sdk.SessionId
	prompt *app.Prompt
	life   context.Context
	end    func()
	busy   sync.Mutex                 // held for a turn
	mode   atomic.Pointer[agent.Mode] // what the editor shows, which the next turn takes
	call   sdk.ToolCallId             // the call that is running; a model may use its own ids again
}

// submit runs a message or a /command. A fault that has been shown is no error, unless it is the model's.
func (s *session) submit(request context.Context, blocks []sdk.ContentBlock) (sdk.StopReason, error) {
	ctx, stop := context.WithCancel(request)
	defer context.AfterFunc(s.life, stop)()
	s.busy.Lock()
	defer s.busy.Unlock()
	message, err := read(s.Workspace, s.prompt.Next, blocks)
	if err != nil {
		return "", err
	}
	mode := s.mode.Load()
	s.prompt.Agent.Mode, s.prompt.Next = *mode, message
	if cmp.Or(ctx.Err(), s.life.Err()) == nil {
		err = s.prompt.Submit(ctx, message.Text)
	}
	if now := sdk.SessionModeId(s.prompt.Agent.Mode.Name); string(now) != mode.Name { // a /command has changed it
		s.mode.Store(new(s.prompt.Agent.Mode))
		s.send(sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: now}})
	}
	switch {
	case ctx.Err() != nil:
		return sdk.StopReasonCancelled, nil
	case errors.Is(err, agent.ErrLimit):
		return sdk.StopReasonMaxTurnRequests, nil
	case errors.Is(err, agent.ErrModel):
		return "", fault(s.Redact(err.Error()))
	}
	return sdk.StopReasonEndTurn, nil
}

func (s *session) offerCommands() {
	var commands []sdk.AvailableCommand
	input := &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: "arguments, if any"}}
	for _, c := range s.prompt.Complete("/") {
		if !leaves(c.Text) {
			commands = append(commands, sdk.AvailableCommand{Name: c.Text[1:], Description: s.Redact(c.Hint), Input: input})
		}
	}
	s.send(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: commands}})
}

// send ignores an error, which means that the client has gone: Serve sees to that.
func (s *session) send(u sdk.SessionUpdate) {
	_ = s.conn.SessionUpdate(context.Background(), sdk.SessionNotification{SessionId: s.id, Update: u})
}

// block sets text apart from the model's, and keeps it from being read as Markdown.
func (s *session) block(language, text string) sdk.ContentBlock {
	text, fence := s.Redact(strings.TrimRight(text, "\n")), "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return sdk.TextBlock("\n\n" + fence + language + "\n" + text + "\n" + fence + "\n\n")
}

// details is a block within a call, or none if there is no text.
func (s *session) details(language, text string) []sdk.ToolCallContent {
	if text == "" {
		return nil
	}
	return []sdk.ToolCallContent{sdk.ToolContent(s.block(language, text))}
}

func (s *session) PrintDiff(diff string) { s.send(sdk.UpdateAgentMessage(s.block("diff", diff))) }

func (s *session) Print(text string) {
	if text != "" {
		s.send(sdk.UpdateAgentMessage(s.block("", text)))
	}
}

func (s *session) Emit(e agent.Event) {
	switch e.Type {
	case agent.EventWorking, agent.EventOutput, agent.EventText: // a call's end has its output, and a reply is streamed
	case agent.EventPrompt:
		s.send(sdk.UpdateUserMessageText(e.Text))
	case agent.EventReasoning:
		s.send(sdk.UpdateAgentThoughtText(e.Text))
	case agent.EventDelta:
		s.send(sdk.UpdateAgentMessageText(e.Text))
	case agent.EventRetry:
		s.Print("Retrying, so any partial reply above is void: " + e.Text)
	case agent.EventStart:
		s.call = s.begin(e)
	case agent.EventTool, agent.EventHeld:
		s.finish(e)
	case agent.EventDone:
		s.Print(closing(e))
	default:
		s.Print(closing(e) + e.Text)
	}
}

var kinds = map[string]sdk.ToolKind{"read": "read", "git": "read", "load_rule": "read", "list": "search",
	"grep": "search", "why": "search", "edit": "edit", "write": "edit", "rule": "edit",
	"shell": "execute", "job": "execute", "check": "execute"}

func title(e agent.Event) string { return strings.TrimSpace(e.Tool + " " + e.Text) }

func (s *session) begin(e agent.Event) sdk.ToolCallId {
	id, kind := sdk.ToolCallId(rand.Text()), cmp.Or(kinds[e.Tool], "other")
	s.send(sdk.StartToolCall(id, title(e), sdk.WithStartKind(kind), sdk.WithStartStatus(sdk.ToolCallStatusInProgress)))
	return id
}

func (s *session) finish(e agent.Event) {
	id, shown, status := s.call, s.details("", term.Clean(e.Output)), sdk.ToolCallStatusFailed
	if e.Call == "" { // a check, or a call of the past
		id = s.begin(e)
	}
	for _, c := range e.Changes {
		if both := string(c.Old) + string(c.New); len(both) > 2<<20 || strings.Contains(both, "\x00") {
			continue
		}
		diff := sdk.ToolDiffContent(s.Workspace.Abs(c.Path), s.Redact(string(c.New)))
		if c.Old != nil {
			diff.Diff.OldText = new(s.Redact(string(c.Old)))
		}
		shown = append(shown, diff)
	}
	if e.Status == "ok" {
		status = sdk.ToolCallStatusCompleted
	}
	s.send(sdk.UpdateToolCall(id,
		sdk.WithUpdateTitle(title(e)), sdk.WithUpdateStatus(status), sdk.WithUpdateContent(shown)))
}

// closing is what code knows at the end of a turn, whatever the model has said.
func closing(e agent.Event) (text string) {
	for _, c := range e.Citations {
		verdict := "not verified: " + c.Reason
		if c.Verified {
			verdict = "verified: " + c.Text
		}
		text += fmt.Sprintf("%s:%d is %s\n", c.Path, c.Line, verdict)
	}
	if e.Facts != nil {
		text += e.Facts.String() + "\n"
	}
	return text
}

// Ask takes anything but a chosen yes for a no. A question about no call of the model's is shown as a call of its own.
func (s *session) Ask(ctx context.Context, q agent.Question) (answer agent.Answer) {
	id := s.call
	if q.Call == "" {
		id = s.begin(agent.Event{Text: s.Redact(q.Title)})
		defer s.send(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(sdk.ToolCallStatusCompleted)))
	}
	options := []sdk.PermissionOption{{OptionId: "yes", Kind: "allow_once", Name: "Yes"},
		{OptionId: "no", Kind: "reject_once", Name: "No"}}
	if q.Always != "" {
		always := "Always for `" + s.Redact(q.Always) + "` in this project"
		options = append(options, sdk.PermissionOption{OptionId: "always", Kind: "allow_always", Name: always})
	}
	details := slices.Concat(s.details("", q.Reason), s.details("", q.Command), s.details("diff", q.Diff))
	call := sdk.ToolCallUpdate{ToolCallId: id, Title: sdk.PatchSet(s.Redact(q.Title)), Content: sdk.PatchSet(details)}
	request := sdk.RequestPermissionRequest{SessionId: s.id, ToolCall: call, Options: options}
	r, err := s.conn.RequestPermission(ctx, request)
	if err == nil && r.Outcome.Selected != nil {
		answer.Always = r.Outcome.Selected.OptionId == "always" && q.Always != ""
		answer.Yes = r.Outcome.Selected.OptionId == "yes" || answer.Always
	}
	return answer
}

// read adds an editor's message to a prompt. Files are named in its text, which brings their rules; in quotes, so that
// no name begins a command.
func read(w *agent.Workspace, p agent.Prompt, blocks []sdk.ContentBlock) (agent.Prompt, error) {
	text := ""
	for _, b := range blocks {
		switch {
		case b.Text != nil:
			text += b.Text.Text
		case b.ResourceLink != nil:
			file := fileAt(w, b.ResourceLink.Uri)
			text += " `" + cmp.Or(file, b.ResourceLink.Uri) + "` "
			if file != "" {
				p.Files = append(p.Files, w.Abs(file))
			}
		case b.Resource != nil && b.Resource.Resource.TextResourceContents != nil:
			r := b.Resource.Resource.TextResourceContents
			text += " `" + cmp.Or(fileAt(w, r.Uri), r.Uri) + "` "
			p.Input += "In the editor, " + r.Uri + " holds:\n" + r.Text + "\n\n"
		case b.Image != nil:
			data, err := base64.StdEncoding.DecodeString(b.Image.Data)
			kind := http.DetectContentType(data)
			if err != nil || !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
				return p, fault("an image cannot be read; attach it as PNG, JPEG, GIF or WebP")
			}
			p.Images = append(p.Images, llm.Image{MediaType: kind, Data: data})
		default:
			return p, fault("an attachment is neither text nor an image; leave it out")
		}
	}
	p.Text = cmp.Or(strings.TrimSpace(text), "See what is attached.")
	if p.Text[0] == '!' && len(blocks) > 1 { // the shell would obey a file's name
		return p, fault("a !command takes no attachment; type the file's path")
	}
	if leaves(strings.Fields(p.Text)[0]) {
		return p, fault("use the editor to start or close a conversation")
	}
	return p, nil
}

// leaves reports whether a command would leave the conversation, which the editor's thread stands for.
func leaves(command string) bool {
	return slices.Contains([]string{"/new", "/clear", "/resume", "/quit", "/exit"}, command)
}

// fileAt returns the path of the repository's file at a URI, or nothing.
func fileAt(w *agent.Workspace, uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" {
		return ""
	}
	if drive := strings.TrimPrefix(u.Path, "/"); filepath.VolumeName(drive) != "" { // as in /C:/src
		u.Path = drive
	}
	file, _ := w.Rel(u.Path) // it is empty after an error
	return file
}

// servers returns the editor's MCP servers. The user set them up there, so they need no trust.
func servers(a *app.App, given []sdk.McpServer) (all []*mcp.Server) {
	for _, g := range given {
		s := &mcp.Server{Dir: a.Flags.Dir, Environ: a.Workspace.Repo.Env}
		s.Env, s.Headers = map[string]string{}, map[string]string{}
		stdio, web := cmp.Or(g.Stdio, &sdk.McpServerStdio{}), cmp.Or(g.Http, &sdk.McpServerHttpInline{})
		s.Name, s.Command, s.Args, s.URL = stdio.Name+web.Name, stdio.Command, stdio.Args, web.Url
		for _, v := range stdio.Env {
			s.Env[v.Name] = a.Hide(v.Name, v.Value)
		}
		for _, h := range web.Headers {
			s.Headers[h.Name] = a.Hide(h.Name, h.Value)
		}
		all = append(all, s)
	}
	return all
}
