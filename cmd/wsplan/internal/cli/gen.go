package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/build"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/planner/codegen"
)

func genCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "gen c|go PLAN",
		Short:   "Generate a C header or a Go file of a plan's offsets",
		Example: "  wsplan gen c detect.plan.json -o detect_plan.h",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usage(cmd, errors.New("gen needs a language: c or go"))
		},
	}
	c := &cobra.Command{
		Use:   "c PLAN|PIPELINE",
		Short: "Generate a header for C11, C++17 and CUDA",
		Example: `  wsplan gen c detect.plan.json -o detect_plan.h
  wsplan gen c detect.plan.json -o detect_plan.h --check`,
	}
	prefix := c.Flags().String("prefix", "", "start every identifier with this `name` (default: the plan's)")
	generates(c, func(p *plan.Plan, _ string) ([]byte, error) { return codegen.C(p, *prefix) })

	goFile := &cobra.Command{
		Use:     "go PLAN|PIPELINE",
		Short:   "Generate typed Go accessors",
		Example: "  //go:generate wsplan gen go detect.plan.json -o detect_plan.go",
	}
	pkg := goFile.Flags().String("package", "", "the package's `name` (default: that of the -o file's folder, or else the plan's)")
	generates(goFile, func(p *plan.Plan, output string) ([]byte, error) {
		return codegen.Go(p, cmp.Or(*pkg, packageOf(output)))
	})
	cmd.AddCommand(c, goFile)
	return cmd
}

// packageOf returns the package that a Go file belongs in, if that is known. It is
// the same under go generate and from a shell, so that either can check the other's file.
func packageOf(file string) string {
	if name := os.Getenv("GOPACKAGE"); name != "" && filepath.Dir(file) == "." {
		return name
	}
	if filepath.Ext(file) != ".go" {
		return ""
	}
	if old, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.PackageClauseOnly); err == nil {
		return old.Name.Name
	}
	folder, _ := build.ImportDir(filepath.Dir(file), 0) // it has no name if there are no Go files
	return folder.Name
}

func generates(cmd *cobra.Command, generate func(p *plan.Plan, output string) ([]byte, error)) {
	l := newLoader(cmd)
	output := cmd.Flags().StringP("output", "o", "", "write to this `file`")
	check := cmd.Flags().Bool("check", false, "write nothing, and exit 1 if the -o file is stale")
	cmd.Args = takes(1, 1)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *check && *output == "" {
			return usage(cmd, errors.New("--check needs the file to check, as -o"))
		}
		p, err := l.loadOne(args[0])
		if err != nil {
			return err
		}
		code, err := generate(p.Plan, *output)
		if err != nil {
			return err
		}
		if !*check {
			return deliver(cmd, *output, code, args[0], planPath(args[0], l.profile))
		}
		have, err := os.ReadFile(*output)
		switch {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return err
		case !bytes.Equal(bytes.ReplaceAll(have, []byte("\r\n"), []byte("\n")), code):
			return failure{answerIsNo, inFile{*output, fmt.Errorf("stale or missing, for the plan with the fingerprint %s; run this command again without --check", p.Fingerprint())}}
		}
		return show(cmd, fmt.Sprintf("ok  %s\n", *output))
	}
}
