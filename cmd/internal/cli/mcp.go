package cli

import (
	"context"
	"io"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"ruleagent/cmd/internal/mcp/server"
)

func mcpCommand(e *env) *cobra.Command {
	const short = "Serve the rules to another agent over MCP, read-only"
	return e.command("mcp", short, func(ctx context.Context, _ []string) error {
		return server.New(e.flags).Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(e.in), Writer: unclosed{e.out}})
	})
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
