package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/arena/verify"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/graph/pipeline"
	"github.com/wsplan/wsplan/planner"
	"github.com/wsplan/wsplan/planner/pack"
)

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

func isPlan(path string) bool  { return hasExtension(path, ".json") }
func isModel(path string) bool { return hasExtension(path, ".onnx") }
func isYAML(path string) bool  { return hasExtension(path, ".yaml", ".yml") }

// planPath returns where a pipeline's plan is kept.
func planPath(pipeline, profile string) string {
	if profile != "" {
		profile = "." + profile
	}
	return strings.TrimSuffix(pipeline, filepath.Ext(pipeline)) + profile + ".plan.json"
}

// expand replaces each folder by the pipelines in it.
func expand(args []string) (paths []string, err error) {
	for _, arg := range args {
		entries, err := os.ReadDir(arg)
		if err != nil {
			paths = append(paths, arg)
			continue
		}
		if entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !isYAML(e.Name()) }); len(entries) == 0 {
			return nil, inFile{arg, errors.New("the folder holds no .yaml file")}
		}
		for _, entry := range entries {
			paths = append(paths, filepath.Join(arg, entry.Name()))
		}
	}
	return paths, nil
}

// loader turns files into plans, as one command's flags say.
type loader struct {
	cmd *cobra.Command
	modelFlags
	profile, order, effort string
	set                    []string
	noReuse, repack        bool

	// revision, if set, is where files are read from instead of the disk.
	revision *revision
	warned   map[string]bool
}

var planningFlags = []string{"profile", "set", "order", "effort", "no-reuse", "repack"}

func newLoader(cmd *cobra.Command) *loader {
	l := &loader{cmd: cmd, warned: map[string]bool{}}
	flags := cmd.Flags()
	flags.StringVar(&l.profile, "profile", "", "plan the profile of this `name`")
	flags.StringArrayVar(&l.set, "set", nil, "override a param, as `name=value`; may be repeated")
	choiceFlag(cmd, &l.order, "order", "", "override the pipeline's launch order", "listed", "auto")
	effortFlag(cmd, &l.effort)
	flags.BoolVar(&l.noReuse, "no-reuse", false, "give every buffer its own bytes, to corner a corruption")
	flags.BoolVar(&l.repack, "repack", false, "start afresh, not from the plan beside the pipeline")
	l.addTo(cmd)
	return l
}

func effortFlag(cmd *cobra.Command, effort *string) {
	choiceFlag(cmd, effort, "effort", "normal", "how long to search", "quick", "normal", "thorough")
}

// accept refuses flags that would do nothing for any of the paths.
func (l *loader) accept(paths ...string) error {
	if !slices.ContainsFunc(paths, isModel) {
		if err := refuse(l.cmd, "is for ONNX models", "dim", "plain"); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(paths, func(path string) bool { return !isPlan(path) }) {
		return refuse(l.cmd, "is for pipelines; a plan file is used as it is", planningFlags...)
	}
	return nil
}

// source is a pipeline, or a model as one.
type source struct {
	*pipeline.File
	path string
}

func (l *loader) open(path string) (source, error) {
	var data []byte
	var err error
	switch {
	case isPlan(path):
		return source{}, inFile{path, errors.New("this is a plan; give its pipeline, the .yaml file")}
	case isModel(path):
		data, err = l.importModel(l.cmd.Context(), path, l.revision)
	case l.revision != nil:
		data, err = l.revision.read(path)
	default:
		file, err := pipeline.Load(path)
		return source{file, path}, err
	}
	if err != nil {
		return source{}, err
	}
	file, err := pipeline.Parse(path, data)
	return source{file, path}, err
}

// profiles returns "" for the base pipeline, then each profile.
func (s source) profiles() []string { return append([]string{""}, s.Profiles()...) }

func (l *loader) graph(s source, profile string, more ...pipeline.Override) (*graph.Graph, error) {
	options := pipeline.Options{Profile: profile}
	if l.revision != nil {
		options.ReadFile = l.revision.read
	}
	for _, set := range l.set {
		name, value, found := strings.Cut(set, "=")
		if !found {
			return nil, fmt.Errorf("--set %q: the form is name=value", set)
		}
		options.Set = append(options.Set, pipeline.Override{Param: strings.TrimSpace(name), Value: value})
	}
	options.Set = append(options.Set, more...)
	return s.Graph(l.cmd.Context(), options)
}

func (l *loader) warn(g *graph.Graph) {
	for _, warning := range g.Warnings() {
		if line := warning.String(); !l.warned[line] && l.revision == nil {
			l.warned[line] = true
			remark(l.cmd, "%s", line)
		}
	}
}

func (l *loader) options() planner.Options {
	effort, _ := pack.ParseEffort(l.effort) // the flag takes nothing else
	return planner.Options{Effort: effort, Order: plan.Order(l.order), NoReuse: l.noReuse}
}

// planned is a plan and, if it was made from a pipeline, what else is known.
type planned struct {
	*plan.Plan
	graph *graph.Graph
	cost  req.PerMemory[int64]
}

// plan starts from the plan beside the pipeline. It returns a plan that is over
// budget too, along with its error.
func (l *loader) plan(s source, profile string) (result planned, err error) {
	if result.graph, err = l.graph(s, profile); err != nil {
		return result, err
	}
	l.warn(result.graph)
	var previous *plan.Plan
	if !l.repack && !l.noReuse {
		if previous, err = l.readPlan(planPath(s.path, profile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return result, fmt.Errorf("%w\n  to start afresh: %s", err, fixCommand(s.path, "--repack"))
		}
	}
	// An old revision's plan is history: it is not for today's planner to improve.
	if l.revision != nil && previous != nil && planner.Check(result.graph, previous) == nil {
		result.Plan = previous
		return result, nil
	}
	meter, options := startProgress(l.cmd), l.options()
	options.Progress = func(_ req.Memory, size, bound int64) { meter.update(size, bound) }
	result.Plan, result.cost, err = planner.Replan(l.cmd.Context(), result.graph, previous, options)
	meter.stop()
	if over, ok := errors.AsType[*planner.BudgetError](err); ok {
		result.Plan = over.Plan
	}
	if result.Plan != nil && l.cmd.Context().Err() != nil {
		remark(l.cmd, "wsplan: interrupted; this is the best plan so far")
	}
	return result, err
}

func (l *loader) readPlan(path string) (*plan.Plan, error) {
	if l.revision == nil {
		return plan.Load(path)
	}
	return l.revision.readPlan(path)
}

// load returns the verified plan of a plan file, a pipeline or a model.
func (l *loader) load(path, profile string) (planned, error) {
	if !isPlan(path) {
		s, err := l.open(path)
		if err != nil {
			return planned{}, err
		}
		return l.plan(s, profile)
	}
	p, err := l.readPlan(path)
	if err != nil {
		return planned{}, err
	}
	if err := verify.Plan(p); err != nil {
		return planned{}, inFile{path, err}
	}
	return planned{Plan: p}, nil
}

// loadOne is load for a command's only input.
func (l *loader) loadOne(path string) (planned, error) {
	if err := l.accept(path); err != nil {
		return planned{}, err
	}
	return l.load(path, l.profile)
}

// despiteBudget is for commands that help with a plan that is over budget.
func despiteBudget(p planned, err error) (planned, error) {
	if is[*planner.BudgetError](err) {
		return p, nil
	}
	return p, err
}

// fixCommand returns the command that writes a pipeline's plans, to paste into a shell.
func fixCommand(path string, flags ...string) string {
	if strings.Trim(strings.ToLower(path), `abcdefghijklmnopqrstuvwxyz0123456789_-+./\:`) != "" {
		path = "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return strings.Join(slices.Concat([]string{"wsplan plan -w"}, flags, []string{path}), " ")
}
