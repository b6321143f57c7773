package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/config"
	"ruleagent/cmd/internal/mcp/server"
	"ruleagent/cmd/internal/render"
	"ruleagent/cmd/internal/templates"
)

func (e *env) initRules(ctx context.Context, _ string) error {
	if e.list {
		var rows [][]string
		for _, t := range templates.All() {
			rows = append(rows, []string{t.Name, t.Kind, t.Summary})
		}
		e.print(render.Table(rows))
		return nil
	}
	if len(e.templates) == 0 {
		defer e.note("Add a template with `agent init --template NAME`; `agent init --list` describes them.")
		created, err := e.Init(ctx)
		if created {
			return e.conclude("Created AGENTS.md. Read it, and make it yours.", err)
		}
		return e.conclude("AGENTS.md exists already, and is left as it is.", err)
	}
	for _, name := range e.templates {
		path, err := e.AddTemplate(name)
		if err != nil {
			return err
		}
		e.print("Created " + path + ". Read it, and make it yours.")
	}
	return nil
}

func (e *env) trust(ctx context.Context, _ string) error {
	if e.revoke {
		return e.conclude("This repository now has no trusted commands and no approved prefixes.", e.Revoke())
	}
	texts, added, err := e.Trust(ctx, e.confirm)
	if added || err != nil {
		return e.conclude("Trusted. A command whose text changes needs trust again.", err)
	}
	e.print(cmp.Or(strings.Join(texts, "\n"), "This repository asks to run nothing."))
	e.note("There is nothing new to trust.")
	return nil
}

func (e *env) settings(context.Context, string) error {
	file, state, settings := config.Path(), config.StateDir(), e.Config.Settings()
	var rows [][]string
	for _, s := range settings {
		rows = append(rows, []string{s.Key, s.Value, s.Source})
	}
	text := fmt.Sprintf("%s\nSettings file: %s\nLogs, undo and trust: %s", render.Table(rows), file, state)
	return e.show(object{"file": file, "state": state, "settings": settings}, text)
}

func (e *env) doctor(cmd *cobra.Command, _ []string) error {
	ctx := cmd.Context()
	openErr := e.open(ctx)
	if e.modelName {
		if openErr != nil {
			return openErr
		}
		model, _, _, err := e.Models(ctx)
		if err == nil {
			e.print(model.Name())
		}
		return err
	}
	var findings []app.Finding
	err := app.Doctor(ctx, e.App, openErr, func(f app.Finding) {
		findings = append(findings, f)
		if !e.json {
			detail := strings.ReplaceAll(f.Detail, "\n", "\n"+strings.Repeat(" ", 18))
			e.print(fmt.Sprintf("%-4s  %-10s  %s", f.Status, f.Name, detail))
		}
	})
	return cmp.Or(e.show(object{"checks": findings}, ""), err)
}

func (e *env) serveMCP(ctx context.Context, _ string) error {
	return server.New(e.flags).Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(e.in), Writer: e.out})
}
