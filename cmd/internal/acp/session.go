package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"
	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/term"
)

// session is one conversation, and its app.UI: it turns events into updates, and questions into requests.
type session struct {
	*app.App
	conn     *sdk.AgentSideConnection
	id       sdk.SessionId
	prompt   *app.Prompt
	life     context.Context
	end      func()
	busy     sync.Mutex                 // held for a turn
	nextMode atomic.Pointer[agent.Mode] // a mode changes only between turns

	emitting sync.Mutex
	call     string         // the tool and id of the call that is running; a later reply may use that id again
	shownAs  sdk.ToolCallId // ours for it
	output   string         // the end of what it has written
	streamed string         // the reply so far
}

func (s *session) submit(ctx context.Context, message agent.Prompt) error {
	if mode := s.nextMode.Swap(nil); mode != nil {
		s.prompt.SetMode(*mode)
	}
	before := s.prompt.Status().Mode
	s.prompt.Next = message
	err := s.prompt.Submit(ctx, message.Text)
	if mode := sdk.SessionModeId(s.prompt.Status().Mode); string(mode) != before && s.nextMode.Load() == nil {
		s.send(sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: mode}})
	}
	return err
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

var kinds = map[string]sdk.ToolKind{"read": "read", "git": "read", "load_rule": "read", "list": "search",
	"grep": "search", "why": "search", "edit": "edit", "write": "edit", "rule": "edit",
	"shell": "execute", "job": "execute", "check": "execute"}

// send ignores an error, which means that the client has gone: Serve sees to that.
func (s *session) send(u sdk.SessionUpdate) {
	_ = s.conn.SessionUpdate(context.Background(), sdk.SessionNotification{SessionId: s.id, Update: u})
}

// block sets text apart from the model's, and keeps it from being read as Markdown.
func (s *session) block(language, text string) string {
	if text == "" {
		return ""
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return "\n\n" + fence + language + "\n" + s.Redact(strings.TrimRight(text, "\n")) + "\n" + fence + "\n\n"
}

func (s *session) say(markdown string) {
	if markdown != "" {
		s.send(sdk.UpdateAgentMessageText(markdown))
	}
}

func (s *session) Print(text string)     { s.say(s.block("", text)) }
func (s *session) PrintDiff(diff string) { s.say(s.block("diff", diff)) }

func (s *session) Emit(e agent.Event) {
	s.emitting.Lock()
	defer s.emitting.Unlock()
	switch e.Type {
	case agent.EventWorking:
	case agent.EventPrompt:
		s.send(sdk.UpdateUserMessageText(e.Text))
	case agent.EventReasoning:
		s.send(sdk.UpdateAgentThoughtText(e.Text))
	case agent.EventDelta:
		s.streamed += e.Text
		s.say(e.Text)
	case agent.EventText:
		if !strings.Contains(s.streamed, strings.TrimSpace(e.Text)) {
			s.say(strings.TrimPrefix(e.Text, s.streamed))
		}
		s.streamed = ""
	case agent.EventRetry:
		s.Print("Retrying, so any partial reply above is void: " + e.Text)
	case agent.EventStart:
		s.call, s.shownAs, s.output = e.Tool+e.Call, s.begin(e), ""
	case agent.EventOutput:
		s.output += e.Text
		s.output = s.output[max(0, len(s.output)-8000):]
		s.send(sdk.UpdateToolCall(s.shownAs, sdk.WithUpdateContent(content(s.block("", term.Clean(s.output))))))
	case agent.EventTool, agent.EventHeld:
		s.finish(e)
	case agent.EventDone, agent.EventError:
		s.streamed = ""
		s.Print(closing(e))
	default:
		s.Print(e.Text)
	}
}

func content(markdown string) []sdk.ToolCallContent {
	if markdown == "" {
		return nil
	}
	return []sdk.ToolCallContent{sdk.ToolContent(sdk.TextBlock(markdown))}
}

func title(e agent.Event) string { return strings.TrimSpace(e.Tool + " " + e.Text) }

func (s *session) begin(e agent.Event) sdk.ToolCallId {
	id := sdk.ToolCallId(rand.Text())
	u := sdk.StartToolCall(id, title(e))
	u.ToolCall.Kind, u.ToolCall.Status = cmp.Or(kinds[e.Tool], "other"), sdk.ToolCallStatusInProgress
	if file, err := s.Workspace.Rel(e.Text); err == nil && (e.Tool == "read" || e.Tool == "edit" || e.Tool == "write") {
		u.ToolCall.Locations = []sdk.ToolCallLocation{{Path: s.Workspace.Abs(file)}}
	}
	s.send(u)
	return id
}

func (s *session) finish(e agent.Event) {
	id := s.shownAs
	if s.call != "" && s.call == e.Tool+e.Call {
		s.call = ""
	} else { // a check, or a call of the past
		id = s.begin(e)
	}
	shown, status := content(s.block("", term.Clean(e.Output))), sdk.ToolCallStatusFailed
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
		if c.Verified {
			text += fmt.Sprintf("%s:%d is verified: %s\n", c.Path, c.Line, c.Text)
		} else {
			text += fmt.Sprintf("%s:%d is not verified: %s\n", c.Path, c.Line, c.Reason)
		}
	}
	if e.Facts != nil {
		text += e.Facts.String() + "\n"
	}
	if e.Type == agent.EventError {
		text += e.Text
	}
	return text
}

// Ask takes anything but a chosen yes for a no. A question about no call of the model's is shown as a call of its own.
func (s *session) Ask(ctx context.Context, q agent.Question) agent.Answer {
	id, status := s.shownAs, sdk.ToolCallStatusInProgress
	if q.Call == "" {
		id, status = s.begin(agent.Event{Text: s.Redact(q.Title)}), sdk.ToolCallStatusCompleted
	}
	options := []sdk.PermissionOption{{OptionId: "yes", Kind: "allow_once", Name: "Yes"}}
	if q.Always != "" {
		always := "Always for `" + s.Redact(q.Always) + "` in this project"
		options = append(options, sdk.PermissionOption{OptionId: "always", Kind: "allow_always", Name: always})
	}
	details := content(s.block("", q.Reason) + s.block("", q.Command) + s.block("diff", q.Diff))
	call := sdk.ToolCallUpdate{ToolCallId: id, Title: sdk.PatchSet(s.Redact(q.Title)), Content: sdk.PatchSet(details)}
	options = append(options, sdk.PermissionOption{OptionId: "no", Kind: "reject_once", Name: "No"})
	r, err := s.conn.RequestPermission(ctx, sdk.RequestPermissionRequest{SessionId: s.id, ToolCall: call, Options: options})
	var answer agent.Answer
	if err == nil && r.Outcome.Selected != nil {
		answer.Always = r.Outcome.Selected.OptionId == "always" && q.Always != ""
		answer.Yes = r.Outcome.Selected.OptionId == "yes" || answer.Always
	}
	if !answer.Yes {
		status = sdk.ToolCallStatusFailed
	}
	s.send(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(status)))
	return answer
}
