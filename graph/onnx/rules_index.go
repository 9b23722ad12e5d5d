package onnx

import (
	"math"
	"slices"
)

// indexRules choose elements by position.
var indexRules = map[string]rule{
	"ReverseSequence Scatter ScatterElements ScatterND TensorScatter Trilu": sameAsInput,

	"Slice":          slice,
	"Gather":         gather,
	"GatherElements": func(c *call) { c.like(c.in(1).shape...) },
	"GatherND": func(c *call) {
		data, indices := c.shapeOf(0, 1), c.shapeOf(1, 1)
		last := len(indices) - 1
		used := checkedAdd(c.intOr("batch_dims", 0), c.pin(indices[last]))
		if used < 0 || used > int64(len(data)) {
			fail("it indexes %d dimensions of %d", used, len(data))
		}
		c.like(slices.Concat(indices[:last], data[used:])...)
	},
	"OneHot": func(c *call) {
		shape := c.shapeOf(0, 0)
		c.result(c.in(2).dtype, slices.Insert(shape, axis(c.intOr("axis", -1), len(shape)+1), c.scalar(1))...)
	},
	"TopK": func(c *call) {
		shape := c.shapeOf(0, 1)
		shape[axis(c.intOr("axis", -1), len(shape))] = sized("k", c.setting("k", 1), 1)[0]
		c.like(shape...)
		c.result(i64, shape...)
	},
	"Compress NonMaxSuppression NonZero Unique": func(*call) {
		undecided("the size of its output depends on data")
	},
}

func gather(c *call) {
	data, indices := c.in(0), c.in(1)
	along := axis(c.intOr("axis", 0), len(data.shape))
	after := along + len(indices.shape)
	c.like(slices.Concat(data.shape[:along], indices.shape, data.shape[along+1:])...).generate(func(i []int64) number {
		at := c.pin(c.at(indices, i[along:after]).dim)
		if at < 0 {
			at += data.shape[along].value
		}
		return c.at(data, slices.Concat(i[:along], []int64{at}, i[after:]))
	})
}

func slice(c *call) {
	x, shape := c.in(0), c.shapeOf(0, 0)
	starts := c.setting("starts", 1)
	if starts == nil {
		fail("it has no starts")
	}
	ends := sized("ends", c.setting("ends", 2), len(starts))
	axes := sized("axes", c.axes(c.setting("axes", 3), len(shape), len(starts)), len(starts))
	steps := slices.Repeat([]int64{1}, len(starts))
	if c.has(4) {
		steps = sized("steps", c.pinned(c.list(4)), len(starts))
	}
	for i, a := range axes {
		size := shape[a]
		steps[i] = min(max(steps[i], -maxElements), maxElements)
		if steps[i] >= 0 {
			starts[i] = c.clampIndex(starts[i], size, zero, size)
			ends[i] = c.max(c.clampIndex(ends[i], size, zero, size), starts[i])
		} else {
			if ends[i].constant() && ends[i].value >= math.MaxInt32 {
				undecided("runtimes disagree on a backward slice that ends at the largest integer")
			}
			starts[i] = c.clampIndex(starts[i], size, zero, size.plus(-1))
			ends[i] = c.min(c.clampIndex(ends[i], size, fixed(-1), size.plus(-1)), starts[i])
		}
		shape[a] = c.ceilDiv(ends[i].sub(starts[i]), fixed(steps[i]))
	}
	c.like(shape...).generate(func(index []int64) number {
		index = slices.Clone(index)
		for i, a := range axes {
			index[a] = c.pin(starts[i]) + index[a]*steps[i]
		}
		return c.at(x, index)
	})
}

// clampIndex resolves an index that may count from the end of size.
func (c *call) clampIndex(index, size, low, high dim) dim {
	if index.constant() && index.value <= -1<<62 {
		return c.min(low, high)
	}
	if c.negative(index) {
		index = index.add(size)
	}
	return c.min(c.max(index, low), high)
}
