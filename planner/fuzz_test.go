package planner_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/verify"
	"github.com/wsplan/wsplan/graph/diag"
	"github.com/wsplan/wsplan/graph/pipeline"
	"github.com/wsplan/wsplan/internal/ir"
	"github.com/wsplan/wsplan/planner"
	"github.com/wsplan/wsplan/planner/diff"
	"github.com/wsplan/wsplan/planner/explain"
	"github.com/wsplan/wsplan/planner/internal/plantest"
	"github.com/wsplan/wsplan/planner/load"
)

func addFiles(f *testing.F, patterns ...string) {
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			f.Fatalf("no seeds match %s", pattern)
		}
		for _, path := range paths {
			f.Add(mustRead(f, path))
		}
	}
}

// planFile requires that a pipeline is refused with a place, or gives a plan that verifies, checks and reads back.
// It returns that plan, or nil.
func planFile(t *testing.T, data []byte, usable map[string][]byte) *plan.Plan {
	refused := func(err error) bool {
		if messages, _ := errors.AsType[diag.List](err); err != nil && (len(messages) == 0 || messages[0].Pos.Line == 0) {
			t.Fatalf("an error with no place: %v", err)
		}
		return err != nil
	}
	file, err := pipeline.Parse("fuzz.yaml", data)
	if refused(err) {
		return nil
	}
	g, err := load.Graph(t.Context(), file, pipeline.Options{ReadFile: func(path string) ([]byte, error) {
		if data, found := usable[filepath.Base(path)]; found {
			return data, nil
		}
		return nil, fs.ErrNotExist
	}})
	if refused(err) {
		return nil
	}
	p, err := planner.Plan(t.Context(), g, quick)
	over, isOver := errors.AsType[*planner.BudgetError](err)
	if isOver {
		p = over.Plan
	} else if err != nil {
		t.Fatal(err)
	}
	loaded, err := plan.Parse(p.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	if err := planner.Check(g, loaded); errors.As(err, &over) != isOver || err != nil && !isOver {
		t.Fatalf("the plan fails its own check: %v", err)
	}
	describe(t, loaded)
	return loaded
}

func FuzzPipeline(f *testing.F) {
	addFiles(f, "../testdata/cases/*.yaml", "../testdata/cases/*/*.yaml", "../testdata/format*/*.yaml", "../configs/[st]*.yaml")
	usable := map[string][]byte{}
	for _, path := range []string{"format1/parts/filter.yaml", "format2/parts/engine.yaml", "format2/timed.times.yaml", "cases/live/parts/network.yaml", "cases/faults/parts/blur.yaml"} {
		usable[filepath.Base(path)] = mustRead(f, "../testdata/"+path)
	}
	f.Fuzz(func(t *testing.T, data []byte) { planFile(t, data, usable) })
}

// Whatever the reader lets through, the verifier, the model and the simulator must accept.
func TestCarelessPipelinesAreRefusedOrSafe(t *testing.T) {
	t.Parallel()
	var accepted, withAdded, withUse uint64
	var text, part string
	defer func() {
		if t.Failed() {
			t.Logf("the last file was\n%s\n# part.yaml\n%s", text, part)
		}
	}()
	for seed := range *seeds / 2 {
		text, part = plantest.Careless(seed)
		p := planFile(t, []byte(text), map[string][]byte{"part.yaml": []byte(part)})
		if p == nil {
			continue
		}
		if err := simulate(t, p, seed); err != nil || !newOracle(p).safe() {
			t.Fatalf("seed %d: the plan breaks the model, or the simulator says %v\n%s", seed, err, p.Bytes())
		}
		accepted++
		if takesOffers(p) {
			withAdded++
		}
		if strings.Contains(text, "use:") {
			withUse++
		}
	}
	t.Logf("%d files were accepted: %d take offers and %d have a use", accepted, withAdded, withUse)
	if accepted < *seeds/40 || withAdded < *seeds/1000 || withUse < *seeds/200 {
		t.Error("too tame a sample")
	}
}

// A plan that the verifier accepts reads back, can be shown, and corrupts nothing on the simulator.
func FuzzPlan(f *testing.F) {
	addFiles(f, "../testdata/format*/*.json", "../arena/verify/testdata/*.json")
	for seed := range uint64(12) {
		taken := plantest.TakeOffers(ir.Of(mustGraph(f, plantest.RandomOffers(seed, 5))), seed)
		f.Add(rewaited(ir.NewSolution(taken).Encode()).Bytes())
	}
	for seed := range uint64(24) {
		f.Add(mustPlan(f, randomSpec(f, seed), quick).Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := plan.Parse(data)
		if err != nil || verify.Plan(p) != nil {
			return
		}
		if again, err := plan.Parse(p.Bytes()); err != nil || !bytes.Equal(again.Bytes(), p.Bytes()) {
			t.Fatalf("the plan does not read back: %v", err)
		}
		describe(t, p)
		if merged, err := plan.Merge(p); err == nil {
			if err := verify.Plan(merged); err != nil {
				t.Fatalf("merged: %v", err)
			}
		}
		if a := p.Arenas; max(a.Device.Size, a.Pinned.Size, a.Host.Size, a.Device.Align, a.Pinned.Align, a.Host.Align) < 1<<20 {
			if err := simulate(t, p, 1); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// describe puts a plan through everything that shows one as text.
func describe(t *testing.T, p *plan.Plan) {
	_, err := explain.Summary(p, explain.Options{})
	for _, member := range p.Members() {
		_, peaksErr := explain.Peaks(member)
		err = errors.Join(err, peaksErr)
		for _, b := range member.Buffers[:min(len(member.Buffers), 20)] {
			_, nameErr := explain.Name(member, nil, b.Name)
			err = errors.Join(err, nameErr)
		}
	}
	if report, diffErr := diff.Plans(p, p, nil); err != nil || diffErr != nil || report.Status != diff.Unchanged {
		t.Fatalf("%v; against itself: %+v, %v", err, report, diffErr)
	}
}

func mustRead(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
