package planner_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/planner"
)

// publishedRow is one budget of one graph, with the least extra time in percent that a published solver reached.
type publishedRow struct {
	name  string
	spec  graph.Spec
	extra string // as printed
}

func publishedRows(t testing.TB) (rows []publishedRow) {
	for _, r := range referenceRows(t, "recompute")[1:] {
		budget, err := strconv.ParseInt(r[2], 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		spec := nodeLinkSpec(t, dataPath(t, "recompute", r[0]))
		spec.Budget.Device = &budget
		rows = append(rows, publishedRow{strings.TrimSuffix(r[0], ".json") + "_" + r[1], spec, r[3]})
	}
	return rows
}

// nodeLinkSpec reads a graph in which each node makes one buffer. The files have two sets of keys, of which each uses one.
func nodeLinkSpec(t testing.TB, path string) graph.Spec {
	var file struct {
		Graph struct{ Order []int }
		Nodes []struct {
			ID       *int
			Duration int64
			Size     int64   `json:"out_cost"`
			CPU      float64 `json:"cost_cpu"`
			RAM      float64 `json:"cost_ram"`
		}
		Links []struct {
			Source, Target int
			From           int `json:"0"`
			To             int `json:"1"`
		}
	}
	if err := json.Unmarshal(mustRead(t, path), &file); err != nil {
		t.Fatal(err)
	}
	spec := graph.Spec{Name: "published", Align: 1, Order: plan.Auto, Machine: new(plan.DefaultMachine())}
	spec.Machine.LaunchNS = 0
	stages := make([]graph.Stage, len(file.Nodes))
	for id, n := range file.Nodes {
		if n.ID != nil {
			id = *n.ID
		}
		made := fmt.Sprint("b", id)
		spec.Buffers = append(spec.Buffers, graph.Buffer{Name: made, Extent: graph.Extent{Size: n.Size + int64(n.RAM)}})
		stages[id] = graph.Stage{Name: fmt.Sprint("s", id), Writes: []string{made}, Recompute: true, Cost: plan.Cost{TimeNS: new(1000 * (n.Duration + int64(n.CPU)))}}
	}
	for _, l := range file.Links {
		s := &stages[l.Target+l.To]
		s.Reads = append(s.Reads, fmt.Sprint("b", l.Source+l.From))
	}
	for _, id := range file.Graph.Order {
		spec.Stages = append(spec.Stages, stages[id])
	}
	if spec.Stages == nil {
		spec.Stages = stages
	}
	return spec
}

// extraPercent is the time of a plan's repeats, as a share of its other stages'.
func extraPercent(p *plan.Plan) float64 {
	var extra, declared int64
	for _, s := range p.Stages {
		if s.Added == plan.ForRecompute {
			extra += *s.TimeNS
		} else {
			declared += *s.TimeNS
		}
	}
	return 100 * float64(extra) / float64(declared)
}

// check plans the row, and holds it to the published figure at the digits that were printed.
func (row publishedRow) check(t testing.TB) (extra float64) {
	p, err := planner.Plan(t.Context(), mustGraph(t, row.spec), planner.Options{})
	if err != nil {
		t.Fatalf("%s: %v", row.name, err)
	}
	_, decimals, _ := strings.Cut(row.extra, ".")
	got, _ := strconv.ParseFloat(strconv.FormatFloat(extraPercent(p), 'f', len(decimals), 64), 64)
	if want, _ := strconv.ParseFloat(row.extra, 64); got > want {
		t.Errorf("%s: %.3f%% extra time, against a published %s%%", row.name, extraPercent(p), row.extra)
	}
	return extraPercent(p)
}

// The larger graphs take too long for a test. BenchmarkRecompute holds them to the same.
func TestSmallPublishedGraphsNeedNoMoreExtraTime(t *testing.T) {
	t.Parallel()
	small := slices.DeleteFunc(publishedRows(t), func(row publishedRow) bool { return len(row.spec.Stages) > 100 })
	if len(small) == 0 {
		t.Fatal("no graph is small enough")
	}
	for _, row := range small {
		row.check(t)
	}
}

func BenchmarkRecompute(b *testing.B) {
	for _, row := range publishedRows(b) {
		b.Run(row.name, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(row.check(b), "%extra")
			}
		})
	}
}
