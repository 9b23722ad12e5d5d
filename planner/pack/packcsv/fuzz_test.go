package packcsv_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/planner/pack"
	"github.com/wsplan/wsplan/planner/pack/packcsv"
)

// FuzzRead holds that whatever is accepted packs, and that the output reads
// back as the same buffers, each pinned where it collides with no other.
func FuzzRead(f *testing.F) {
	f.Add(full)
	f.Add("id,lower,upper,size,alignment,offset,gaps\na,0,4,3,2,,1-2\nb,1,5,5,3,,2-4@1:3\nc,2,6,2,4,4,\nd,0,3,7,1,,\ne,3,7,6,2,,4-5@0:1\nf,5,8,9,8,,\n")
	for _, text := range savedForms {
		f.Add(text)
	}
	for _, c := range faults {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		table, err := packcsv.Read("f.csv", strings.NewReader(text))
		if err != nil {
			return
		}
		s, err := pack.Solve(t.Context(), table.Problem, pack.Options{Effort: pack.Quick})
		if err != nil || s.LowerBound > s.Height || s.Optimal != (s.LowerBound == s.Height) {
			t.Fatalf("got %+v, %v", s, err)
		}
		var out strings.Builder
		if err := table.Write(&out, s.Offsets); err != nil {
			t.Fatal(err)
		}
		if s.Height > 1<<60 {
			return // pinned this high, the output may be past the limit on sizes
		}
		want := slices.Clone(table.Problem.Buffers)
		for i := range want {
			want[i].Pinned, want[i].Offset = true, s.Offsets[i]
		}
		if again := mustRead(t, out.String()); !reflect.DeepEqual(again.Problem.Buffers, want) {
			t.Fatalf("%q reads as %+v, want %+v", out.String(), again.Problem.Buffers, want)
		}
	})
}
