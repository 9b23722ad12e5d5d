package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wsplan/wsplan/graph/pipeline"
	"github.com/wsplan/wsplan/planner/pack"
	"github.com/wsplan/wsplan/planner/pack/packcsv"
)

type packFlags struct {
	cmd                      *cobra.Command
	capacity, effort, output string
}

func packCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pack FILE.csv",
		Short: "Find offsets for buffers with given lifetimes",
		Long: `Pack rows of id, lower, upper and size, in MiniMalloc's CSV format, as low as possible
or within a capacity. The file may be gzipped, or - for standard input.`,
		Example: `  wsplan pack buffers.csv --capacity 1MiB -o packed.csv
  cat buffers.csv | wsplan pack - -o -`,
		Args: takes(1, 1),
	}
	f := packFlags{cmd: cmd}
	cmd.Flags().StringVar(&f.capacity, "capacity", "", "stop at any layout within this `size`, and exit 1 if there is none")
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write the rows with their offsets to this `file`, or - for standard output")
	effortFlag(cmd, &f.effort)
	cmd.RunE = func(_ *cobra.Command, args []string) error { return f.run(args[0]) }
	return cmd
}

func (f *packFlags) read(path string) (*packcsv.Table, error) {
	if path == "-" {
		return packcsv.Read("<stdin>", f.cmd.InOrStdin())
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return packcsv.Read(path, file)
}

func (f *packFlags) run(path string) (err error) {
	var options pack.Options
	if options.Effort, err = pack.ParseEffort(f.effort); err != nil {
		return err
	}
	if f.cmd.Flags().Changed("capacity") {
		if options.Capacity, err = pipeline.ParseSize(f.capacity); err != nil || options.Capacity == 0 {
			return fmt.Errorf("--capacity %s: %w", f.capacity, cmp.Or(err, errors.New("it must be above 0")))
		}
	}
	table, err := f.read(path)
	if err != nil {
		return err
	}
	if len(table.Ignored) > 0 {
		remark(f.cmd, "wsplan: the columns %q do not bear on the packing, and are copied as they are", table.Ignored)
	}
	meter := startProgress(f.cmd)
	options.Progress = meter.update
	solution, err := pack.Solve(f.cmd.Context(), table.Problem, options)
	if meter.stop(); err != nil {
		return err
	}
	if solution.Interrupted {
		remark(f.cmd, "wsplan: interrupted; this is the best layout so far")
	}
	if solution.Fit != pack.Fits {
		return failure{answerIsNo, noFit(table, solution, options.Capacity)}
	}
	if f.output != "" {
		var rows bytes.Buffer
		if err := cmp.Or(table.Write(&rows, solution.Offsets), deliver(f.cmd, f.output, rows.Bytes(), path)); err != nil {
			return err
		}
	}
	if f.output == "-" {
		remark(f.cmd, "%s", packSummary(solution, options.Capacity))
		return nil
	}
	return show(f.cmd, packSummary(solution, options.Capacity)+"\n")
}

func packSummary(s pack.Solution, capacity int64) string {
	verdict := "optimal"
	if !s.Optimal {
		verdict = fmt.Sprintf("gap %.3g%%", 100*float64(s.Height-s.LowerBound)/float64(max(s.LowerBound, 1)))
	}
	if capacity > 0 {
		verdict += fmt.Sprintf(", fits %d", capacity)
	}
	return fmt.Sprintf("%d buffers: height %d, lower bound %d, %s", len(s.Offsets), s.Height, s.LowerBound, verdict)
}

func noFit(table *packcsv.Table, s pack.Solution, capacity int64) error {
	if s.Fit == pack.Undecided {
		return fmt.Errorf("no layout within %d was found before the effort ran out, which does not prove that there is none: the best has height %d, and the lower bound is %d; try --effort thorough",
			capacity, s.Height, s.LowerBound)
	}
	const most = 20
	var ids []string
	for _, i := range s.Culprits[:min(len(s.Culprits), most)] {
		ids = append(ids, fmt.Sprintf("%q", table.IDs[i]))
	}
	if len(s.Culprits) > most {
		ids = append(ids, fmt.Sprintf("and %d more", len(s.Culprits)-most))
	}
	return fmt.Errorf("proved not to fit %d: at least %d is needed, and the best found has height %d\n  these buffers alone do not fit: %s",
		capacity, s.LowerBound, s.Height, strings.Join(ids, ", "))
}
