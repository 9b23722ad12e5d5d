package main

import (
	"encoding/csv"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
)

func TestModelsThatAreEasyToSizeWrongly(t *testing.T) {
	folder := filepath.Join(repository, "testdata/onnx_faults")
	rows, err := csv.NewReader(strings.NewReader(read(t, filepath.Join(folder, "expected.csv")))).ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatalf("expected.csv has %d rows: %v", len(rows), err)
	}
	for _, row := range rows[1:] {
		model, args, buffer, bytes, mayRefuse := row[0], strings.Fields(row[1]), row[2], row[5], row[6] == "or_refuse"
		t.Run(model, func(t *testing.T) {
			status, stdout, stderr := run(t, append([]string{"plan", filepath.Join(folder, model), "--format", "json"}, args...)...)
			if mayRefuse && strings.Contains(stderr, strconv.Quote(buffer)) {
				return
			}
			p, err := plan.Parse([]byte(stdout))
			if status != 0 || stderr != "" || err != nil {
				t.Fatalf("exit %d, %v: %s", status, err, stderr)
			}
			i := slices.IndexFunc(p.Buffers, func(b plan.Buffer) bool { return b.Name == buffer })
			if i < 0 {
				t.Fatalf("there is no buffer %q", buffer)
			}
			want, err := strconv.ParseInt(bytes, 10, 64)
			if err != nil {
				t.Fatal(err)
			}
			if size := p.Buffers[i].Size; size < want || size > want && !mayRefuse {
				t.Errorf("%s has %d bytes, want %d", buffer, size, want)
			}
		})
	}
}

func TestPipelinesAroundModelsRun(t *testing.T) {
	for _, path := range glob(t, "testdata/onnx/*.yaml") {
		if status, _, stderr := run(t, "run", "--device", "sim", "--iterations", "3", path); status != 0 || stderr != "" {
			t.Errorf("%s exits %d: %s", path, status, stderr)
		}
	}
}
