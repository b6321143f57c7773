package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"ruleagent/cmd/internal/render"
	"ruleagent/rules"
)

func skillsCommand(e *env) *cobra.Command {
	return e.command("skills", "List the skills that /name starts", func(ctx context.Context, _ []string) error {
		skills, startable, err := e.Skills(ctx)
		if err != nil {
			return err
		}
		var rows [][]string
		for _, skill := range skills {
			name, about := skill.Name, skill.Description
			if startable[skill.Path] {
				name = "/" + name
			}
			if skill.Status != rules.Waiting {
				about = string(skill.Status) + ": " + skill.Reason
			}
			rows = append(rows, []string{name, skill.Path, render.OneLine(about, 120)})
		}
		text := cmp.Or(render.Table(rows), "There are no skills. Add one as .agents/skills/NAME/SKILL.md.")
		return e.show(map[string]any{"skills": skills}, text)
	})
}
