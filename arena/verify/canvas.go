package verify

import "slices"

// canvas remembers who last painted each byte. It is a segment tree over the
// given edges, so painting costs amortised logarithmic time.
type canvas struct {
	edges []int64
	owner []int32
	// visited counts the nodes reached, for callers that must bound their work.
	visited int
}

const (
	blank = -1
	mixed = -2
)

func newCanvas(edges []int64) *canvas {
	slices.Sort(edges)
	edges = slices.Compact(edges)
	c := &canvas{edges: edges, owner: make([]int32, 4*len(edges)+2)}
	c.wipe()
	return c
}

func (c *canvas) wipe() { c.owner[1] = blank }

// sweep calls see for each painted stretch of [from, to), and then paints it all
// unless colour is blank. It stops at the first error.
func (c *canvas) sweep(from, to int64, colour int, see func(owner int) error) error {
	if from >= to {
		return nil
	}
	var walk func(node, lo, hi int) error
	walk = func(node, lo, hi int) error {
		if c.edges[hi] <= from || to <= c.edges[lo] {
			return nil
		}
		c.visited++
		covered := from <= c.edges[lo] && c.edges[hi] <= to
		switch owner := c.owner[node]; {
		case owner == mixed:
		case covered || colour == blank:
			if colour != blank {
				c.owner[node] = int32(colour)
			}
			if owner == blank {
				return nil
			}
			return see(int(owner))
		default:
			c.owner[2*node], c.owner[2*node+1], c.owner[node] = owner, owner, mixed
		}
		mid := (lo + hi) / 2
		if err := walk(2*node, lo, mid); err != nil {
			return err
		}
		err := walk(2*node+1, mid, hi)
		if covered && colour != blank {
			c.owner[node] = int32(colour)
		}
		return err
	}
	return walk(1, 0, len(c.edges)-1)
}
