package onnx

import (
	"slices"
	"strings"
)

// A rule gives an operator's results their types and shapes, and says what
// storage they may share.
type rule func(*call)

// rules holds the operators of the default domain, from opset 7 on.
var rules = byOperator(elementwiseRules, layoutRules, indexRules, sourceRules, reduceRules, linearRules, spatialRules, signalRules)

// byOperator joins tables whose keys list operators.
func byOperator(tables ...map[string]rule) map[string]rule {
	all := map[string]rule{}
	for _, table := range tables {
		for ops, r := range table {
			for op := range strings.FieldsSeq(ops) {
				all[op] = r
			}
		}
	}
	return all
}

// A call is what a rule sees of its node. Its accessors fail on what is missing.
type call struct {
	*network
	*stage
	fromData bool
	basis    basis
	results  []*tensor
}

func (c *call) hasRule() bool { return rules[c.op] != nil && c.domain == "" && c.opset >= 7 }

func (c *call) apply() {
	switch r := rules[c.op]; {
	case r == nil || c.domain != "":
		undecided("the operator is unknown")
	case c.opset < 7:
		undecided("shapes are inferred from opset 7 on, the model has opset %d (onnx.version_converter can raise it)", c.opset)
	default:
		r(c)
	}
}

// result adds the node's next output.
func (c *call) result(t dtype, shape ...dim) *tensor {
	if len(shape) > maxRank {
		fail("its output has %d dimensions; the limit is %d", len(shape), maxRank)
	}
	out := &tensor{dtype: t, shape: shape}
	c.results = append(c.results, out)
	return out
}

// like adds an output of the first input's type.
func (c *call) like(shape ...dim) *tensor { return c.result(c.in(0).dtype, shape...) }

func sameAsInput(c *call) { c.like(c.in(0).shape...) }

func (c *call) has(i int) bool { return i < len(c.operands) && c.operands[i] != nil }

func (c *call) in(i int) *tensor {
	if !c.has(i) {
		fail("input %d is missing", i)
	}
	return c.operands[i]
}

// all returns every input, and at least one.
func (c *call) all() []*tensor {
	for i := range max(len(c.operands), 1) {
		c.in(i)
	}
	return c.operands
}

// shapeOf returns a copy of input i's shape, which must have at least that rank.
func (c *call) shapeOf(i, rank int) []dim {
	t := c.in(i)
	if len(t.shape) < rank {
		fail("%q has %d dimensions and needs at least %d", t.name, len(t.shape), rank)
	}
	return slices.Clone(t.shape)
}

func (c *call) attr(name string) *attribute {
	if c.attrs[name] == nil {
		fail("attribute %q is missing", name)
	}
	return c.attrs[name]
}

// int returns an attribute that must be there. Some writers leave a zero's value out.
func (c *call) int(name string) int64 {
	if ints := c.attr(name).ints; len(ints) > 0 {
		return ints[0]
	}
	return 0
}

func (c *call) intOr(name string, otherwise int64) int64 {
	if c.attrs[name] == nil {
		return otherwise
	}
	return c.int(name)
}

func (c *call) flag(name string) bool { return c.intOr(name, 0) != 0 }

func (c *call) dtypeOr(name string, otherwise dtype) dtype {
	if t := c.intOr(name, 0); t != 0 {
		return dtype(t)
	}
	return otherwise
}

func (c *call) text(name string) string {
	if c.attrs[name] == nil {
		return ""
	}
	return c.attrs[name].text
}

// ints returns an attribute of n numbers, or n times otherwise.
func (c *call) ints(name string, n int, otherwise int64) []dim {
	if c.attrs[name] == nil || len(c.attrs[name].ints) == 0 {
		return slices.Repeat([]dim{fixed(otherwise)}, n)
	}
	return sized(name, fixedAll(c.attrs[name].ints), n)
}

func sized[T any](what string, list []T, n int) []T {
	if len(list) != n {
		fail("%s has %d entries and needs %d", what, len(list), n)
	}
	return list
}

// list returns the values of input i, which are integers.
func (c *call) list(i int) []dim {
	t := c.in(i)
	return mapped(c.values(t), func(n number) dim { return c.convert(n, t.dtype, i64).dim })
}

func (c *call) scalar(i int) dim { return sized(c.in(i).name, c.list(i), 1)[0] }

// setting returns a list that older opsets give as an attribute and newer
// ones as input i; nil if it is neither.
func (c *call) setting(name string, i int) []dim {
	switch {
	case c.has(i):
		return c.list(i)
	case c.attrs[name] != nil:
		return fixedAll(c.attrs[name].ints)
	}
	return nil
}

// axis returns an axis that may count from the end as one from the start.
func axis(a int64, rank int) int {
	if a < -int64(rank) || a >= int64(rank) {
		fail("axis %d is out of range for %d dimensions", a, rank)
	}
	return (int(a) + rank) % rank
}

// axes does as axis for a list without repeats; nil stands for the first n.
func (c *call) axes(list []dim, rank, n int) []int {
	var out []int
	for i := 0; list == nil && i < n; i++ {
		out = append(out, axis(int64(i), rank))
	}
	for _, d := range list {
		a := axis(c.pin(d), rank)
		if slices.Contains(out, a) {
			fail("axis %d is named twice", a)
		}
		out = append(out, a)
	}
	return out
}

// match returns the simpler of two dimensions that must be equal.
func (c *call) match(a, b dim) dim {
	if a.value != b.value {
		fail("dimensions %d and %d must be equal; check each --dim", a.value, b.value)
	}
	if c.equal(a, b); len(b.terms) < len(a.terms) {
		return b
	}
	return a
}

// broadcast returns the shape that a and b stretch to, as in NumPy.
func (c *call) broadcast(a, b []dim) []dim {
	if len(a) < len(b) {
		a, b = b, a
	}
	out := slices.Clone(a)
	for i, y := range b {
		switch x := &out[len(a)-len(b)+i]; {
		case y.is(1):
		case x.is(1):
			*x = y
		case x.value == y.value:
			*x = c.match(*x, y)
		case x.value == 1:
			c.pin(*x)
			*x = y
		case y.value == 1:
			c.pin(y)
		default:
			fail("shapes %v and %v do not broadcast; check each --dim", valuesOf(a), valuesOf(b))
		}
	}
	return out
}
