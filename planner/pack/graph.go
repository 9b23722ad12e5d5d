package pack

import "slices"

// The search keeps every conflict in memory, and for explicit conflicts a bit
// for every pair. Larger models are searched a window at a time.
const (
	maxSearchEdges   = 24 << 20
	maxSearchItems   = 1 << 15
	maxExplicitItems = 1 << 13
)

// A graph is a model as the search wants it: conflicts, and cliques of items
// that all conflict and so must be stacked. With lifetimes, the cliques are the
// sections. It is not changed once built.
type graph struct {
	*model
	edges   *edges
	members [][]int32 // of each clique
	weight  []int64   // the least height that each clique needs
	stakes  [][]stake // each item's cliques, in order
}

// A stake says that an item adds bytes to the weight of the cliques [lo, hi).
type stake struct {
	lo, hi int32
	bytes  int64
}

func (m *model) searchable() bool {
	if m.edges != nil {
		return len(m.items) <= maxExplicitItems
	}
	return len(m.items) <= maxSearchItems && m.edgeCount() <= maxSearchEdges
}

// newGraph takes a piece with dead bytes below it to reach down to its item's
// offset. For a model with such windows, a failed search thus proves nothing.
func newGraph(m *model, work *meter) *graph {
	g := &graph{model: m, edges: m.edges}
	if m.edges != nil {
		g.findCliques(work)
		return g
	}
	g.members, g.weight = m.sectionMembers(), slices.Clone(m.load)
	g.edges = m.lifetimeEdges(g.members)
	stakes := make([]stake, len(m.pieces))
	for k, p := range m.pieces {
		stakes[k] = stake{p.lo, p.hi, alignUp(p.to, m.stride)}
		for t := p.lo; p.from > 0 && t < p.hi; t++ {
			g.weight[t] += p.from
		}
	}
	g.stakes = make([][]stake, len(m.items))
	for i, it := range m.items {
		g.stakes[i] = stakes[it.first:it.end]
		work.spend(100 + 4*len(g.edges.to[i]))
	}
	return g
}

// reach returns how far above i's offset its neighbour j must start, if j is the higher.
func (g *graph) reach(i, j int32) int64 {
	if g.edges.reach[i] == nil {
		return g.items[i].size
	}
	return g.edges.reach[i][slices.Index(g.edges.to[i], j)]
}

// cliqueRange returns a range of cliques that holds all of i's.
func (g *graph) cliqueRange(i int32) (lo, hi int32) {
	stakes := g.stakes[i]
	return stakes[0].lo, stakes[len(stakes)-1].hi
}

// bedrock returns items that can go at the bottom, in any order, without loss:
// they conflict wholly with all others, and moving those up keeps them aligned.
func (g *graph) bedrock() (items []int32) {
	if g.pins > 0 {
		return nil
	}
	widest := int64(1)
	for _, it := range g.items {
		widest = max(widest, it.align)
	}
	if slices.ContainsFunc(g.items, func(it item) bool { return widest%it.align != 0 }) {
		return nil
	}
	partial := make([]bool, len(g.items))
	for i, reaches := range g.edges.reach {
		for k, reach := range reaches {
			if reach < g.items[i].size {
				partial[i], partial[g.edges.to[i][k]] = true, true
			}
		}
	}
	for i, it := range g.items {
		if !partial[i] && len(g.edges.to[i]) == len(g.items)-1 && it.size%widest == 0 {
			items = append(items, int32(i))
		}
	}
	return items
}
