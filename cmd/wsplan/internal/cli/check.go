package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph/diag"
	"github.com/wsplan/wsplan/planner"
)

func checkCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "check PIPELINE...",
		Short: "Check that committed plans match their pipelines, are safe and within budget",
		Long: `Check the plan beside each pipeline, and each profile's. A folder stands for its
YAML files, and for those further down that have a plan. Nothing is searched again,
so a plan that is right stays right.`,
		Example: "  wsplan check configs/ --format github",
		Args:    takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			paths, err := expand(args)
			if err != nil {
				return err
			}
			l := &loader{cmd: cmd}
			var failures several
			for _, path := range paths {
				failures = append(failures, l.check(path)...)
			}
			for i := 0; format == "github" && i < len(failures); i++ {
				if err := show(cmd, annotations(failures[i])); err != nil {
					return err
				}
			}
			return failures.orNil()
		},
	}
	choiceFlag(cmd, &format, "format", "text", "github also annotates the lines at fault", "text", "github")
	return cmd
}

func (l *loader) check(path string) (failures several) {
	variants, err := l.variants(path, everyProfile)
	failures.add(err)
	warnOfLeftovers(l.cmd, variants)
	for _, v := range variants {
		file := planPath(path, v.profile)
		p, err := plan.Load(file)
		if err == nil {
			err = planner.Check(v.graph, p)
		}
		if err == nil {
			failures.add(show(l.cmd, fmt.Sprintf("ok  %s: %s\n", file, arenaSizes(p))))
		} else {
			failures.add(checkFailure(path, file, err))
		}
	}
	return failures
}

// checkFailure gives every message a place, and ends on the command that fixes the fault.
func checkFailure(pipeline, file string, err error) error {
	status, fix := statusOf(err), fixCommand(pipeline, "--repack")
	messages := diag.List{{Pos: diag.Pos{File: file, Line: 1, Column: 1}, Text: err.Error()}}
	if stale, ok := errors.AsType[*planner.StaleError](err); ok {
		messages, fix = stale.Messages, fixCommand(pipeline)
		for i := range messages {
			messages[i].Text = fmt.Sprintf("%s is stale: %s", filepath.Base(file), messages[i].Text)
		}
	} else if over, ok := errors.AsType[*planner.BudgetError](err); ok {
		messages, fix = over.Messages, "shrink the pipeline or raise its budget, then "+fixCommand(pipeline)
	} else if syntax, ok := errors.AsType[*plan.SyntaxError](err); ok {
		messages = diag.List{{Pos: diag.Pos{File: file, Line: syntax.Line, Column: syntax.Column}, Text: syntax.Reason}}
	} else if errors.Is(err, fs.ErrNotExist) {
		status, messages, fix = answerIsNo, diag.List{{Text: fmt.Sprintf("the plan %s is missing", file)}}, fixCommand(pipeline)
	}
	for i := range messages {
		if messages[i].Pos.Line == 0 {
			messages[i].Pos = diag.Pos{File: pipeline, Line: 1, Column: 1}
		}
	}
	last := &messages[len(messages)-1]
	last.Notes = append(last.Notes, diag.Note{Text: "to fix: " + fix})
	return failure{status, messages}
}

// annotations writes an error as GitHub Actions workflow commands.
func annotations(err error) string {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	messages, placed := errors.AsType[diag.List](err)
	if !placed {
		return fmt.Sprintf("::error title=wsplan::%s\n", message.Replace(describe(err)))
	}
	var out strings.Builder
	for _, m := range messages {
		body := diag.Message{Pos: diag.Pos{Via: m.Pos.Via}, Text: m.Text, Notes: m.Notes}
		fmt.Fprintf(&out, "::error file=%s,line=%d,col=%d,title=wsplan::%s\n",
			property.Replace(filepath.ToSlash(m.Pos.File)), cmp.Or(m.Pos.Line, 1), cmp.Or(m.Pos.Column, 1), message.Replace(body.String()))
	}
	return out.String()
}
