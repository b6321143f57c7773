// Command man writes the man pages into the current folder. It stands apart so that agent does not link their renderer.
package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"ruleagent/cmd/internal/cli"
)

func main() { cobra.CheckErr(doc.GenManTree(cli.Root(), &doc.GenManHeader{Source: "ruleagent"}, ".")) }
