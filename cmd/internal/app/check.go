package app

import (
	"context"

	"ruleagent/cmd/internal/audit"
)

// Check applies the rules' checks to a range of changes, whoever made them.
func (a *App) Check(ctx context.Context, r audit.Options) (*audit.Report, error) {
	r.Trust = a.Flags.Trust
	return audit.Run(ctx, a.Workspace, r)
}
