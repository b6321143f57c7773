package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"ruleagent/agent"
	"ruleagent/cmd/internal/mcp"
)

// servers returns the MCP servers that may be started, and why any other may not. The user's start in the home
// folder: in a stranger's clone, npx or python -m would run its code.
func (a *App) servers() (servers []*mcp.Server, leftOut error) {
	w, own := a.Workspace, a.Config.MCP
	env := append([]string{"AGENT_ROOT=" + w.Repo.Root}, w.Repo.Env...)
	for _, name := range slices.Sorted(maps.Keys(own)) {
		servers = append(servers, &mcp.Server{MCPServer: own[name], Name: name, Dir: w.Loader.Home, Environ: env})
	}
	project, err := mcp.Project(w.Repo.Root, env)
	for _, s := range project {
		switch {
		case slices.ContainsFunc(servers[:len(own)], s.Shadows):
			err = errors.Join(err, fmt.Errorf(".mcp.json: %.80q is left out, as a server of yours has that name", s.Name))
		case !a.Flags.Trust && !w.Trusts(s.TrustText()):
			err = errors.Join(err, fmt.Errorf(".mcp.json: %.80q is not trusted; review it with `agent trust`", s.Name))
		default:
			servers = append(servers, s)
		}
	}
	return servers, err
}

// offerServers gives the agent the tools of the MCP servers, which start at its first turn.
func (c *Conversation) offerServers(o *agent.Options) {
	servers, leftOut := c.app.servers()
	if servers == nil && leftOut == nil {
		return
	}
	c.servers = servers
	o.External = func(ctx context.Context, warn func(string)) []agent.External {
		if leftOut != nil {
			warn(leftOut.Error())
		}
		return mcp.Tools(ctx, servers, c.app.Flags.Version, warn)
	}
}
