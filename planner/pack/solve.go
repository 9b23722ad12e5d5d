package pack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// Solve places the buffers of p.
func Solve(_ context.Context, p Problem, o Options) (Solution, error) {
	bs := p.Buffers
	if !o.Effort.valid() {
		return Solution{}, fmt.Errorf("unknown effort %d", o.Effort)
	}
	type rect struct{ lo, hi, from, to int64 }
	rects := make([][]rect, len(bs))
	var bound int64
	type event struct{ t, d int64 }
	var events []event
	for i, b := range bs {
		bound = max(bound, b.Size)
		t := b.Lower
		gaps := slices.SortedFunc(slices.Values(b.Gaps), func(a, b Gap) int { return cmp.Compare(a.Lower, b.Lower) })
		for _, g := range gaps {
			rects[i] = append(rects[i], rect{t, g.Lower, 0, b.Size}, rect{g.Lower, g.Upper, g.From, g.To})
			t = g.Upper
		}
		rects[i] = append(rects[i], rect{t, b.Upper, 0, b.Size})
		rects[i] = slices.DeleteFunc(rects[i], func(r rect) bool { return r.lo >= r.hi || r.from >= r.to })
		for _, r := range rects[i] {
			events = append(events, event{r.lo, r.to - r.from}, event{r.hi, r.from - r.to})
		}
	}
	type edge struct {
		j          int
		below, top int64 // the offset of j minus ours must not be in (below, top)
	}
	adj := make([][]edge, len(bs))
	add := func(i, j int, below, top int64) {
		adj[i] = append(adj[i], edge{j, below, top})
		adj[j] = append(adj[j], edge{i, -top, -below})
	}
	if p.Explicit {
		for _, c := range p.Conflicts {
			if bs[c.A].Size > 0 && bs[c.B].Size > 0 {
				add(int(c.A), int(c.B), -cmp.Or(c.SizeB, bs[c.B].Size), cmp.Or(c.SizeA, bs[c.A].Size))
			}
		}
	} else {
		slices.SortFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(a.t, b.t), cmp.Compare(a.d, b.d)) })
		var live int64
		for _, e := range events {
			live += e.d
			bound = max(bound, live)
		}
		byStart := make([]int, len(bs))
		for i := range byStart {
			byStart[i] = i
		}
		slices.SortFunc(byStart, func(a, b int) int { return cmp.Compare(bs[a].Lower, bs[b].Lower) })
		for k, i := range byStart {
			for _, j := range byStart[k+1:] {
				if bs[j].Lower >= bs[i].Upper {
					break
				}
				for _, a := range rects[i] {
					for _, b := range rects[j] {
						if a.lo < b.hi && b.lo < a.hi {
							add(i, j, a.from-b.to, a.to-b.from)
						}
					}
				}
			}
		}
	}
	var best Solution
	for _, key := range []func(Buffer) int64{
		func(b Buffer) int64 { return -b.Size },
		func(b Buffer) int64 { return b.Lower - b.Upper },
		func(b Buffer) int64 { return b.Lower },
	} {
		s := Solution{Offsets: make([]int64, len(bs)), LowerBound: bound}
		done := make([]bool, len(bs))
		var order []int
		for i, b := range bs {
			if b.Pinned {
				s.Offsets[i], done[i] = b.Offset, true
				s.Height = max(s.Height, b.Offset+b.Size)
			} else {
				order = append(order, i)
			}
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(key(bs[a]), key(bs[b])) })
		for _, i := range order {
			var bans [][2]int64
			for _, e := range adj[i] {
				if done[e.j] {
					bans = append(bans, [2]int64{s.Offsets[e.j] - e.top, s.Offsets[e.j] - e.below})
				}
			}
			slices.SortFunc(bans, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
			at, align := int64(0), max(bs[i].Align, 1)
			for _, ban := range bans {
				if ban[0] < at && at < ban[1] {
					at = (ban[1] + align - 1) / align * align
				}
			}
			s.Offsets[i], done[i] = at, true
			s.Height = max(s.Height, at+bs[i].Size)
		}
		if best.Offsets == nil || s.Height < best.Height {
			best = s
		}
		if best.Height <= max(bound, p.LowerBound) {
			break
		}
	}
	best.Optimal = best.Height == bound
	if o.Capacity > 0 && best.Height > o.Capacity {
		best.Fit = Undecided
	}
	return best, nil
}
