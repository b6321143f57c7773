package acp

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/mcp"
	"ruleagent/llm"
)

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
