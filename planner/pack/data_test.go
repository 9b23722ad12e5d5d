package pack_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/wsplan/wsplan/planner/pack"
	"github.com/wsplan/wsplan/planner/pack/internal/synthetic"
	"github.com/wsplan/wsplan/planner/pack/packcsv"
)

// peaks holds the most bytes live at once in each benchmark file, as published with it.
var peaks = map[string]int64{
	"lifetimes/iopddl_G.csv":         3030937746,
	"lifetimes/iopddl_Y.csv.gz":      497261190115,
	"lifetimes/iree_mobilebert.csv":  2164224,
	"lifetimes/iree_mobilenet.csv":   7311744,
	"lifetimes/minimalloc_A.csv":     1048576,
	"lifetimes/minimalloc_B.csv":     1048576,
	"lifetimes/minimalloc_D.csv":     986112,
	"lifetimes/minimalloc_E.csv":     1048576,
	"lifetimes/minimalloc_F.csv":     1048576,
	"lifetimes/minimalloc_H.csv":     1048576,
	"lifetimes/minimalloc_I.csv":     1048576,
	"lifetimes/minimalloc_K.csv":     1048576,
	"lifetimes/somas_bert_base.csv":  15734934689,
	"lifetimes/somas_bert_nezha.csv": 16986728161,
	"lifetimes/somas_pangu_13B.csv":  16546177037,
	"lifetimes/somas_pangu_2.6B.csv": 5530099775,
	"lifetimes/somas_resnet50.csv":   1515472556,
	"traces/gpt2_train_b4.csv":       3402559496,
	"traces/resnet50_train_b32.csv":  2788445624,
}

func TestBenchmarkFilesReachTheirBounds(t *testing.T) {
	data := os.Getenv("WSPLAN_DATA")
	if data == "" {
		t.Skip("WSPLAN_DATA is not set")
	}
	for name, peak := range peaks {
		t.Run(name, func(t *testing.T) {
			file, err := os.Open(filepath.Join(data, name))
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			table, err := packcsv.Read(name, file)
			if err != nil {
				t.Fatal(err)
			}
			for _, p := range []pack.Problem{table.Problem, synthetic.Disguise(table.Problem, 1)} {
				if s := solve(t, p, pack.Options{}); s.Height != peak || !s.Optimal {
					t.Errorf("height %d and bound %d, want both %d", s.Height, s.LowerBound, peak)
				}
			}
		})
	}
}
