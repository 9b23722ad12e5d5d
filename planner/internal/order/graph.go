package order

// A graph is a problem, or a span of one, indexed by stage. Its numbering is
// topological.
type graph struct {
	preds, succs [][]int32
	uses         [][]int32 // the blocks of each stage
	offers       [][]offer
	blocks       []Block
	start        usage // live before the first stage; in a span, also what only passes through
}

// An offer saves bytes while its stage runs, if that stage frees block in.
type offer struct {
	in    int32
	saves int64
}

func newGraph(p Problem) *graph {
	g := &graph{preds: p.Preds, blocks: p.Blocks, offers: make([][]offer, len(p.Preds))}
	g.succs = invert(g.len(), g.len(), func(v int) []int32 { return g.preds[v] })
	g.uses = invert(len(g.blocks), g.len(), func(b int) []int32 { return g.blocks[b].Users })
	for _, b := range g.blocks {
		if b.FromStart {
			g.start[b.Rank] += b.Size
		}
	}
	for _, h := range p.Handoffs {
		saves := min(g.blocks[h.In].Size, g.blocks[h.Out].Size)
		g.offers[h.Stage] = append(g.offers[h.Stage], offer{h.In, saves})
	}
	return g
}

// invert turns lists of targets per source into ascending lists of sources
// per target, in one allocation.
func invert(sources, targets int, list func(source int) []int32) [][]int32 {
	counts, total := make([]int, targets), 0
	for s := range sources {
		for _, t := range list(s) {
			counts[t]++
			total++
		}
	}
	out, store := make([][]int32, targets), make([]int32, total)
	for t, n := range counts {
		out[t], store = store[:0:n], store[n:]
	}
	for s := range sources {
		for _, t := range list(s) {
			out[t] = append(out[t], int32(s))
		}
	}
	return out
}

func (g *graph) len() int { return len(g.preds) }

// listed returns the stages in numerical order.
func (g *graph) listed() []int32 {
	order := make([]int32, g.len())
	for i := range order {
		order[i] = int32(i)
	}
	return order
}

// peak returns the most that is live at once under order.
func (g *graph) peak(order []int32) usage {
	peak, s := g.start, newState(g)
	for _, v := range order {
		peak = peak.max(s.run(v))
	}
	return peak
}

// peakStage returns the highest use of a rank while a stage runs under order,
// and the first stage that reaches it.
func (g *graph) peakStage(order []int32, rank int) (peak int64, stage int32) {
	s := newState(g)
	for _, v := range order {
		if during := s.run(v)[rank]; during > peak {
			peak, stage = during, v
		}
	}
	return peak, stage
}

// A span is the positions from (inclusive) to (exclusive) of an order.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// segments splits the stages at those that are ordered against all others.
// Every topological order has the same stages in each segment.
func (g *graph) segments() []span {
	n := g.len()
	// Every later stage follows v if each has a predecessor at v or later.
	leads := make([]bool, n)
	for v, earliest := n-1, n; v >= 0; v-- {
		leads[v] = earliest >= v
		latest := -1
		for _, p := range g.preds[v] {
			latest = max(latest, int(p))
		}
		earliest = min(earliest, latest)
	}
	var spans []span
	from, reach := 0, 0
	for v := range n {
		if leads[v] && reach <= v {
			if from < v {
				spans = append(spans, span{from, v})
			}
			spans = append(spans, span{v, v + 1})
			from = v + 1
		}
		if len(g.succs[v]) == 0 {
			break
		}
		reach = max(reach, int(g.succs[v][0]))
	}
	if from < n {
		spans = append(spans, span{from, n})
	}
	return spans
}
