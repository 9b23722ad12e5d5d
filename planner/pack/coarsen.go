package pack

import "math/rand/v2"

// A coarsening is a smaller model made by gluing items together: two with the
// same life are stacked, and one that starts as another of its size ends takes
// over its bytes. The load stays the same, and a layout of the smaller model is
// one of the original, though not the other way round. Most good layouts are
// full of such pairs, so what is left is usually far easier and no higher.
type coarsening struct {
	*model
	group  []int32 // the item that holds each original item
	within []int64 // and its offset there
}

// coarsen glues until no pair is left. With a source of noise it pairs items in
// random order, and leaves out those for which apart returns true. With atSeams
// it first tries [gluePass.stackAtSeams], which is slower and makes fewer mistakes.
func coarsen(m *model, noise *rand.Rand, atSeams bool, apart func(i int32) bool, work *meter) *coarsening {
	n := len(m.items)
	c := &coarsening{model: m, group: make([]int32, n), within: make([]int64, n)}
	frozen := make([]bool, n)
	for i := range int32(n) {
		c.group[i], frozen[i] = i, !m.plain(i) || apart(i)
	}
	for allowance := 1<<18 + 16*n; allowance > 0 && work.under(never); allowance -= n/8 + len(c.items) {
		work.spend(2*n + 300*len(c.items))
		p := newGluePass(c.model, frozen, noise)
		if atSeams {
			if p.chain(); !p.glued {
				p.stackAtSeams(work)
			}
		}
		if !p.glued {
			p.stack()
			p.chain()
		}
		if !p.glued {
			break
		}
		frozen = p.apply(c)
	}
	return c
}

// expand turns a layout of the coarsening into one of the original model.
func (c *coarsening) expand(l layout) layout {
	offsets := make([]int64, len(c.group))
	for i, g := range c.group {
		offsets[i] = l.offsets[g] + c.within[i]
	}
	return layout{offsets, l.height}
}

// A gluePass is one round of gluing.
type gluePass struct {
	source *model
	items  []item
	frozen []bool
	order  []int32 // the items that may be glued
	host   []int32 // the item that each was glued to, or itself
	within []int64
	glued  bool
}

func newGluePass(m *model, frozen []bool, noise *rand.Rand) *gluePass {
	n := len(m.items)
	p := &gluePass{source: m, items: append([]item(nil), m.items...), frozen: frozen, host: make([]int32, n), within: make([]int64, n)}
	for i := range int32(n) {
		if p.host[i] = i; !frozen[i] {
			p.order = append(p.order, i)
		}
	}
	if noise != nil {
		noise.Shuffle(len(p.order), func(a, b int) { p.order[a], p.order[b] = p.order[b], p.order[a] })
	}
	return p
}

func (p *gluePass) sortByLife() {
	sortStable(p.order, func(i int32) int64 { return -p.items[i].align })
	sortStable(p.order, func(i int32) int64 { return int64(p.items[i].lo)<<32 | int64(p.items[i].hi) })
}

// stack glues items with the same life.
func (p *gluePass) stack() {
	p.sortByLife()
	kept := p.order[:0]
	for _, i := range p.order {
		if len(kept) > 0 {
			host := kept[len(kept)-1]
			base, it := &p.items[host], p.items[i]
			at := alignUp(base.size, p.source.stride)
			if base.lo == it.lo && base.hi == it.hi && at%it.align == 0 && base.align%it.align == 0 {
				p.host[i], p.within[i], p.glued = host, at, true
				base.size = at + it.size
				continue
			}
		}
		kept = append(kept, i)
	}
	p.order = kept
}

// chain glues items of the same size and alignment, end to start.
func (p *gluePass) chain() {
	ending := make(map[seam]int32, len(p.order))
	under := make([]int32, len(p.items)) // the item that ended at the same seam before
	for _, i := range p.order {
		it, host := p.items[i], i
		start := seam{it.lo, it.size, it.align}
		if last := ending[start]; last > 0 {
			host = last - 1
			ending[start] = under[host]
			p.host[i], p.items[host].hi, p.glued = host, it.hi, true
		}
		end := seam{it.hi, it.size, it.align}
		under[host], ending[end] = ending[end], host+1
	}
}

// apply makes the glued items c's model, and returns which of them are frozen.
func (p *gluePass) apply(c *coarsening) (frozen []bool) {
	b := newBuilder(len(p.items))
	index := make([]int32, len(p.items))
	for _, i := range ascending(len(p.items), func(i int32) int64 { return int64(p.items[i].lo) }) {
		if p.host[i] != i {
			continue
		}
		index[i], frozen = int32(len(b.items)), append(frozen, p.frozen[i])
		if it := p.items[i]; p.frozen[i] {
			b.add(it, p.source.piecesOf(i)...)
		} else {
			b.add(it, piece{it.lo, it.hi, 0, it.size})
		}
	}
	for i, g := range c.group {
		c.within[i] += p.within[g]
		c.group[i] = index[p.host[p.host[g]]]
	}
	c.model = b.build(nil)
	return frozen
}
