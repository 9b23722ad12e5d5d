package report

import "slices"

// area is the bytes [low, high) over the columns [from, to).
type area struct {
	from, to  int
	low, high int64
}

// coverage returns, for each column, how many bytes lie in at least one area.
// Areas overlap where a buffer is in place of another, or takes over bytes that
// a third may not use yet, so their sizes cannot just be added.
func coverage(areas []area, columns int) []int64 {
	var edges []int64
	opens, closes := make([][]area, columns+1), make([][]area, columns+1)
	for _, a := range areas {
		edges = append(edges, a.low, a.high)
		opens[a.from], closes[a.to] = append(opens[a.from], a), append(closes[a.to], a)
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	tree := make(coverTree, 4*len(edges))
	covered := make([]int64, columns)
	for column := range covered {
		for _, a := range opens[column] {
			tree.add(1, edges, a, +1)
		}
		for _, a := range closes[column] {
			tree.add(1, edges, a, -1)
		}
		covered[column] = tree[1].covered
	}
	return covered
}

// coverTree is a segment tree. Node n has the children 2n and 2n+1.
type coverTree []struct {
	areas   int // those that cover this node but not its parent
	covered int64
}

func (t coverTree) add(node int, edges []int64, a area, count int) {
	low, high := edges[0], edges[len(edges)-1]
	switch middle := len(edges) / 2; {
	case a.high <= low || high <= a.low:
		return
	case a.low <= low && high <= a.high:
		t[node].areas += count
	default:
		t.add(2*node, edges[:middle+1], a, count)
		t.add(2*node+1, edges[middle:], a, count)
	}
	switch {
	case t[node].areas > 0:
		t[node].covered = high - low
	case len(edges) > 2:
		t[node].covered = t[2*node].covered + t[2*node+1].covered
	default:
		t[node].covered = 0
	}
}
