package verify

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCanvasAgreesWithAnArray(t *testing.T) {
	for _, size := range []int{1, 63, 64, 65, 4096, 10_000} {
		random, edges := rand.New(rand.NewPCG(1, uint64(size))), make([]int64, size+1)
		for i := range edges {
			edges[i] = int64(3 * i)
		}
		c, bytes := newCanvas(edges), slices.Repeat([]int{blank}, size)
		for colour := range 2000 {
			from := random.IntN(size)
			to := min(from+random.IntN(1<<random.IntN(14)), size)
			if random.IntN(3) == 0 {
				colour = blank
			}
			var seen []int
			_ = c.sweep(int64(3*from), int64(3*to), colour, func(owner int) error { seen = append(seen, owner); return nil })
			slices.Reverse(seen)
			want := slices.DeleteFunc(slices.Compact(slices.Clone(bytes[from:to])), func(owner int) bool { return owner == blank })
			if !slices.Equal(seen, want) {
				t.Fatalf("size %d: [%d, %d) shows %v, not %v", size, from, to, seen, want)
			}
			for i := from; i < to && colour != blank; i++ {
				bytes[i] = colour
			}
		}
	}
}
