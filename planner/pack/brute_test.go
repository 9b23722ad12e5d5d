package pack

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
)

// liveBytes returns the bytes of b that are live at time t, from the definition.
func liveBytes(b Buffer, t int64) (from, to int64) {
	if t < b.Lower || t >= b.Upper {
		return 0, 0
	}
	for _, g := range b.Gaps {
		if g.Lower <= t && t < g.Upper {
			return g.From, g.To
		}
	}
	return 0, b.Size
}

// clash reports whether buffers i and j may not sit at x and y.
func clash(p Problem, i, j int, x, y int64) bool {
	a, b := p.Buffers[i], p.Buffers[j]
	for _, c := range p.Conflicts {
		if int(c.A) == j && int(c.B) == i {
			c = Conflict{c.B, c.A, c.SizeB, c.SizeA}
		}
		if sizeA, sizeB := c.sizes(p.Buffers); int(c.A) == i && int(c.B) == j && max(x, y) < min(x+sizeA, y+sizeB) {
			return true
		}
	}
	for t := a.Lower; t < a.Upper && !p.Explicit; t++ {
		fromA, toA := liveBytes(a, t)
		fromB, toB := liveBytes(b, t)
		if max(x+fromA, y+fromB) < min(x+toA, y+toB) {
			return true
		}
	}
	return false
}

// bruteFits tries every offset of every buffer.
func bruteFits(p Problem, height int64) bool {
	n := len(p.Buffers)
	open := make([]uint64, n) // the offsets still possible
	for i, b := range p.Buffers {
		for x := int64(0); x+b.Size <= height; x += max(b.Align, 1) {
			if !b.Pinned || x == b.Offset {
				open[i] |= 1 << x
			}
		}
	}
	banned := make([][]uint64, n*n) // by pair and the first one's offset
	for k := range banned {
		banned[k] = make([]uint64, height+1)
		for d := -height; d <= height; d++ {
			if k/n == k%n || !clash(p, k/n, k%n, 0, d) {
				continue
			}
			for x := max(0, -d); x <= height; x++ {
				banned[k][x] |= 1 << (x + d)
			}
		}
	}
	order := ascending(n, nil, func(i int32) int64 { return -p.Buffers[i].Size })
	var try func(order []int32, open []uint64) bool
	try = func(order []int32, open []uint64) bool {
		if len(order) == 0 || slices.Contains(open, 0) {
			return len(order) == 0
		}
		i, next := int(order[0]), make([]uint64, n)
		for x := range height + 1 {
			if open[i]>>x&1 == 0 {
				continue
			}
			for j := range next {
				next[j] = open[j] &^ banned[i*n+j][x]
			}
			if try(order[1:], next) {
				return true
			}
		}
		return false
	}
	return try(order, open)
}

// smallProblem mixes, at random, every feature but windows.
func smallProblem(rng *rand.Rand) Problem {
	for {
		p := Problem{Explicit: rng.IntN(3) == 0}
		aligns := [][]int64{{0}, {0}, {2}, {1, 2, 4}, {1, 2, 3}}[rng.IntN(5)]
		scale, pins, partial := 1+rng.Int64N(4)/3, rng.IntN(4) == 0, rng.IntN(3) == 0
		for range 2 + rng.IntN(6) {
			b := Buffer{Lower: rng.Int64N(5), Size: scale * rng.Int64N(6/scale), Align: aligns[rng.IntN(len(aligns))]}
			b.Upper = b.Lower + 1 + rng.Int64N(4)
			if pins && rng.IntN(3) == 0 {
				b.Pinned, b.Offset = true, max(b.Align, 1)*rng.Int64N(4)
			}
			for t := b.Lower; t < b.Upper && partial && !p.Explicit; t++ {
				if rng.IntN(3) == 0 {
					b.Gaps = append(b.Gaps, Gap{t, t + 1, 0, rng.Int64N(b.Size + 1)})
				}
			}
			for j, other := range p.Buffers {
				if c := (Conflict{A: int32(j), B: int32(len(p.Buffers))}); p.Explicit && rng.IntN(5) < 3 {
					if partial {
						c.SizeA, c.SizeB = rng.Int64N(other.Size+1), rng.Int64N(b.Size+1)
					}
					p.Conflicts = append(p.Conflicts, c)
				}
			}
			p.Buffers = append(p.Buffers, b)
		}
		if p.Check() == nil {
			return p
		}
	}
}

func mustSolve(t testing.TB, p Problem, o Options) Solution {
	t.Helper()
	s, err := Solve(context.Background(), p, o)
	if err != nil {
		t.Fatalf("%v\n%+v", err, p)
	}
	return s
}

func checkPairs(t *testing.T, p Problem, s Solution) {
	t.Helper()
	var height int64
	for i, b := range p.Buffers {
		height = max(height, s.Offsets[i]+b.Size)
		for j := range i {
			if clash(p, i, j, s.Offsets[i], s.Offsets[j]) {
				t.Fatalf("buffers %d and %d overlap in %v\n%+v", j, i, s.Offsets, p)
			}
		}
	}
	if height != s.Height {
		t.Fatalf("height is %d, reported as %d\n%+v", height, s.Height, p)
	}
}

// only returns p with all but the given buffers emptied.
func only(p Problem, keep []int) Problem {
	q := Problem{Explicit: p.Explicit, Buffers: make([]Buffer, len(p.Buffers))}
	for _, i := range keep {
		q.Buffers[i] = p.Buffers[i]
	}
	for _, c := range p.Conflicts {
		if slices.Contains(keep, int(c.A)) && slices.Contains(keep, int(c.B)) {
			q.Conflicts = append(q.Conflicts, c)
		}
	}
	return q
}

func TestSolveAgreesWithBruteForce(t *testing.T) {
	rng, aboveLoad := newRand(1), 0
	for range 4000 {
		p := smallProblem(rng)
		s := mustSolve(t, p, Options{})
		checkPairs(t, p, s)
		if !s.Optimal || s.Height > 0 && bruteFits(p, s.Height-1) {
			t.Fatalf("got %+v, which is not proved or not the lowest\n%+v", s, p)
		}
		if s.Height < 2 {
			continue
		}
		if fit := mustSolve(t, p, Options{Capacity: s.Height}); fit.Fit != Fits || fit.Height != s.Height {
			t.Fatalf("capacity %d: got %+v\n%+v", s.Height, fit, p)
		}
		tight := mustSolve(t, p, Options{Capacity: s.Height - 1})
		if tight.Fit != Impossible || bruteFits(only(p, tight.Culprits), s.Height-1) {
			t.Fatalf("capacity %d: got %+v, want culprits that do not fit\n%+v", s.Height-1, tight, p)
		}
		m, _ := newModel(p)
		if load, _ := m.loadBound(); load < s.Height && !p.Explicit {
			aboveLoad++
		}
	}
	if aboveLoad < 200 {
		t.Errorf("only %d problems needed a proof by search", aboveLoad)
	}
}

// The search runs alone here: no greedy placer can hide a layout that it misses.
func TestEveryCombinationOfRulesAgreesWithBruteForce(t *testing.T) {
	rng, searched := newRand(2), 0
	for range 2000 {
		p := smallProblem(rng)
		m, buffers := newModel(p)
		if len(m.items) == 0 || len(m.items) < len(p.Buffers) {
			continue
		}
		searched++
		height := mustSolve(t, p, Options{}).Height
		if !bruteFits(p, height) || bruteFits(p, height-1) {
			t.Fatalf("%d is not the optimum\n%+v", height, p)
		}
		work := newMeter(context.Background(), never)
		g := newGraph(m, 1e6, work)
		for r := range rules(allRules + 1) {
			s := newSearch(g, r, nil, work)
			for _, target := range []int64{height + 2, height - 1, height, height - 1} {
				verdict := s.run(target, 1<<30)
				if (verdict == fitted) != (target >= height) || verdict == unfinished {
					t.Fatalf("rules %05b, target %d, optimum %d: verdict %d\n%+v", r, target, height, verdict, p)
				}
				if verdict != fitted {
					continue
				}
				if err := p.validate(s.layout().offsets[:len(buffers)], target); err != nil {
					t.Fatalf("rules %05b: %v\n%+v", r, err, p)
				}
			}
		}
	}
	if searched < 200 {
		t.Errorf("only %d problems were searched", searched)
	}
}
