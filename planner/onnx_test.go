package planner_test

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/graph/onnx"
	"github.com/wsplan/wsplan/planner"
)

// onnxModel is a row of reference.csv with its file.
type onnxModel struct {
	name    string
	file    []byte
	dims    map[string]int64
	figures map[string]int64 // by column; 0 where a row has none
}

func onnxModels(t testing.TB) (models []onnxModel) {
	rows := referenceRows(t, "onnx")
	for _, row := range rows[1:] {
		m := onnxModel{name: strings.TrimSuffix(row[0], ".onnx"), dims: map[string]int64{}, figures: map[string]int64{}}
		m.file = mustRead(t, dataPath(t, "onnx", row[0]))
		for dim := range strings.FieldsSeq(row[1]) {
			name, value, _ := strings.Cut(dim, "=")
			m.dims[name], _ = strconv.ParseInt(value, 10, 64)
			m.name += "," + dim
		}
		for i, column := range rows[0] {
			m.figures[column], _ = strconv.ParseInt(row[i], 10, 64)
		}
		models = append(models, m)
	}
	return models
}

func (m onnxModel) graph(t testing.TB, plain bool) *graph.Graph {
	t.Helper()
	yaml, err := onnx.Import(t.Context(), m.file, onnx.Options{Dims: m.dims, Plain: plain})
	if err != nil {
		t.Fatal(err)
	}
	return readGraph(t, yaml)
}

func planInOrder(t testing.TB, g *graph.Graph, order plan.Order) *plan.Plan {
	t.Helper()
	p, err := planner.Plan(t.Context(), g, planner.Options{Order: order})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// onnxRuntimeBytes adds the graph's inputs and outputs, which ONNX Runtime's block leaves out. It is 0 without a figure.
func (m onnxModel) onnxRuntimeBytes(p *plan.Plan) int64 {
	total := m.figures["ort_planned_block"]
	for _, b := range p.Buffers {
		if total > 0 && (b.Role == plan.Input || b.Role == plan.Output) {
			total += b.Size
		}
	}
	return total
}

func geometricMean(ratios []float64) float64 {
	var logs float64
	for _, ratio := range ratios {
		logs += math.Log(ratio)
	}
	return math.Exp(logs / float64(len(ratios)))
}

func TestPlainONNXModelsMeetTheReferencePeaks(t *testing.T) {
	for _, m := range onnxModels(t) {
		t.Run(m.name, func(t *testing.T) {
			g := m.graph(t, true)
			listed := planInOrder(t, g, plan.Listed)
			placed := slices.DeleteFunc(slices.Clone(listed.Buffers), func(b plan.Buffer) bool { return b.Role == plan.External })
			var sum int64
			for _, b := range placed {
				sum += (b.Size + 255) &^ 255
			}
			for column, got := range map[string]int64{
				"scheduled_nodes": int64(len(listed.Stages)), "buffers": int64(len(placed)), "sum_bytes": sum,
				"file_order_peak": listed.Arenas.Device.Size,
			} {
				if got != m.figures[column] {
					t.Errorf("%s is %d, want %d", column, got, m.figures[column])
				}
			}
			low, high := m.figures["lower_bound"], m.figures["best_peak"]
			if size := planInOrder(t, g, plan.Auto).Arenas.Device.Size; size < low || size > high {
				t.Errorf("the best order found needs %d bytes, want %d to %d", size, low, high)
			}
		})
	}
}

// publishedArenas reads the column "--order auto" of the benchmark page.
func publishedArenas(t *testing.T) map[string]int64 {
	page, arenas := mustRead(t, "../docs/benchmarks/onnx.md"), map[string]int64{}
	for line := range strings.Lines(strings.ReplaceAll(string(page), ",", "")) {
		if cells := strings.Split(line, "|"); len(cells) > 5 {
			arenas[strings.Join(strings.Fields(cells[1]), ",")], _ = strconv.ParseInt(strings.TrimSpace(cells[5]), 10, 64)
		}
	}
	return arenas
}

func TestONNXModelsNeedLessThanONNXRuntime(t *testing.T) {
	var ratios []float64
	published := publishedArenas(t)
	for _, m := range onnxModels(t) {
		p := planInOrder(t, m.graph(t, false), plan.Auto)
		size, theirs := p.Arenas.Device.Size, m.onnxRuntimeBytes(p)
		if size > min(m.figures["best_peak"], published[m.name]) {
			t.Errorf("%s needs %d bytes; the docs say %d, and %d do without views and in-place", m.name, size, published[m.name], m.figures["best_peak"])
		}
		if theirs == 0 {
			continue
		}
		if size > theirs {
			t.Errorf("%s needs %d bytes, and %d in ONNX Runtime", m.name, size, theirs)
		}
		ratios = append(ratios, float64(size)/float64(theirs))
	}
	if mean := geometricMean(ratios); len(ratios) == 0 || mean > 0.6 {
		t.Errorf("the geometric mean of %d ratios is %.3f, want at most 0.6", len(ratios), mean)
	}
}

// BenchmarkONNX times each model from its bytes to a verified plan in the best order found.
func BenchmarkONNX(b *testing.B) {
	for _, m := range onnxModels(b) {
		for _, mode := range []string{"default", "plain"} {
			b.Run(mode+"/"+m.name, func(b *testing.B) {
				var p *plan.Plan
				for b.Loop() {
					p = planInOrder(b, m.graph(b, mode == "plain"), plan.Auto)
				}
				size := float64(p.Arenas.Device.Size)
				b.ReportMetric(size, "arena-bytes")
				for unit, theirs := range map[string]int64{
					"of-onnxruntime": m.onnxRuntimeBytes(p), "of-pytorch": m.figures["torch_peak_allocated"], "of-best-peak": m.figures["best_peak"],
				} {
					if theirs > 0 {
						b.ReportMetric(size/float64(theirs), unit)
					}
				}
			})
		}
	}
}
