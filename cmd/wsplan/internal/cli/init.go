package cli

import (
	_ "embed"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/wsplan/wsplan/graph/pipeline"
)

//go:embed starter.yaml
var starter []byte

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init [FILE.yaml]",
		Short:   "Write a commented pipeline to start from",
		Long:    "Write a commented pipeline to start from, as pipeline.yaml unless a name is given.",
		Example: "  wsplan init detect.yaml",
		Args:    takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := append(args, "pipeline.yaml")[0]
			if !isYAML(path) && path != "-" {
				path += ".yaml"
			}
			if _, err := os.Lstat(path); err == nil {
				return inFile{path, errors.New("the file exists already; give another name")}
			}
			if err := deliver(cmd, path, starter); err != nil || path == "-" {
				return err
			}
			remark(cmd, "next: %s", fixCommand(path))
			return nil
		},
	}
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of pipeline files, for editors",
		Example: `  wsplan schema > wsplan.schema.json
  # then start a pipeline with:  # yaml-language-server: $schema=wsplan.schema.json`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return show(cmd, pipeline.Schema()) },
	}
}
