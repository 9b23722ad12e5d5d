package onnx_test

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/graph/onnx"
	"github.com/wsplan/wsplan/planner"
)

const recorded = "../../testdata/onnx_rules"

func readFile(t testing.TB, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func bufferNamed(t *testing.T, p *plan.Plan, name string) plan.Buffer {
	t.Helper()
	i := slices.IndexFunc(p.Buffers, func(b plan.Buffer) bool { return b.Name == name })
	if i < 0 {
		t.Fatalf("there is no buffer %q", name)
	}
	return p.Buffers[i]
}

// numbersIn returns the numbers of "2x3" or "a=2 b=3".
func numbersIn(text string) (list []int64) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.ParseInt(word, 10, 64)
		list = append(list, n)
	}
	return list
}

func TestSizesAreONNXRuntimes(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(string(readFile(t, recorded, "sizes.csv")))).ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatalf("sizes.csv has %d rows: %v", len(rows), err)
	}
	plans := map[string]*plan.Plan{}
	for _, row := range rows[1:] {
		model, setting, tensor, dtype, shape, rule := row[0], row[1], row[2], row[3], numbersIn(row[4]), row[5]
		t.Run(model+" "+setting+" "+tensor, func(t *testing.T) {
			if plans[model+setting] == nil {
				plans[model+setting] = planRecorded(t, model, setting)
			}
			b := bufferNamed(t, plans[model+setting], tensor)
			if want, _ := graph.DType(dtype).Canonical(); dtype != "" && b.DType != string(want) {
				t.Errorf("its type is %s, want %s", b.DType, want)
			}
			fits := func(have, want int64) bool { return have == want || have > want && rule == "at_least" }
			if !slices.EqualFunc(b.Shape, shape, fits) {
				t.Errorf("its shape is %v, want %s %v", b.Shape, rule, shape)
			}
		})
	}
}

func planRecorded(t *testing.T, model, setting string) *plan.Plan {
	t.Helper()
	given := dims{}
	for i, pair := range strings.Fields(setting) {
		name, _, _ := strings.Cut(pair, "=")
		given[name] = numbersIn(setting)[i]
	}
	result, err := onnx.Convert(t.Context(), readFile(t, recorded, model+".onnx"), onnx.Options{Dims: given})
	if err != nil || len(result.Trusted) > 0 {
		t.Fatal(err, result.Trusted)
	}
	p, err := planner.Plan(t.Context(), mustLoad(t, result.YAML), planner.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}
