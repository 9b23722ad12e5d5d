package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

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
	generates(c, func(p *plan.Plan) ([]byte, error) { return codegen.C(p, *prefix) })

	goFile := &cobra.Command{
		Use:     "go PLAN|PIPELINE",
		Short:   "Generate typed Go accessors",
		Example: "  //go:generate wsplan gen go detect.plan.json -o detect_plan.go --package main",
	}
	pkg := goFile.Flags().String("package", "", "the package's `name` (default: go:generate's, or else the plan's)")
	generates(goFile, func(p *plan.Plan) ([]byte, error) { return codegen.Go(p, cmp.Or(*pkg, os.Getenv("GOPACKAGE"))) })
	cmd.AddCommand(c, goFile)
	return cmd
}

func generates(cmd *cobra.Command, generate func(*plan.Plan) ([]byte, error)) {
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
		code, err := generate(p.Plan)
		if err != nil {
			return err
		}
		if !*check {
			return deliver(cmd, *output, code, args[0])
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
