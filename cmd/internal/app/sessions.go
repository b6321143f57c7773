package app

import "ruleagent/agent"

// Sessions returns the repository's conversations without their events, the latest first.
func (a *App) Sessions() []*agent.Conversation {
	list := []*agent.Conversation{}
	a.eachSession(func(c *agent.Conversation) {
		c.Events = nil
		list = append(list, c)
	})
	return list
}

// eachSession passes over a log that cannot be read, and says so.
func (a *App) eachSession(visit func(*agent.Conversation)) {
	for _, id := range a.Workspace.Sessions() {
		c, err := a.Workspace.Session(id)
		if err != nil {
			a.warn(err.Error())
			continue
		}
		visit(c)
	}
}
