package onnx

import (
	"context"
	"fmt"
	"slices"
)

// A network is a model whose every tensor has a size.
type network struct {
	*dimensions
	opset     int64
	stated    map[string]*declared
	tensors   map[string]*tensor
	buffers   []*tensor // the tensors that are not constant, in order
	stages    []*stage  // the nodes that do not merely derive constants
	returned  []*tensor // the graph's outputs
	bytes     int64     // in all tensors
	evalDepth int
	evalSteps int
}

type tensor struct {
	name  string
	dtype dtype
	shape []dim
	basis basis

	constant bool // derived from initializers and constants alone
	fromData bool // its values depend on the inputs' values, not just on their shapes
	input    bool
	output   bool
	writer   *stage
	readers  []*stage

	eval   func() []number // nil if its values cannot be computed
	values []number

	// A view lies in parent, from offset. A piece is a view of only a part.
	parent *tensor
	offset dim
	piece  bool
}

// A basis says how far a shape can be trusted. A result has the weakest of its operands'.
type basis uint8

const (
	inferred basis = iota // from the graph's inputs
	asStated              // from the file, at a node with no rule
	bounded               // the most that it can be; data decides
)

type stage struct {
	*node
	position      int
	reads, writes []*tensor // buffers, each once
	operands      []*tensor // as the node lists them; nil for one left out

	// What the operator allows.
	reshapes   bool      // its one result is its first operand's bytes
	joins      bool      // its result is its operands' bytes end to end
	overwrites []*tensor // its result may replace any of these, if it fits

	// What was chosen.
	idle    bool // its result is in place before it runs
	inplace *tensor
}

func infer(ctx context.Context, m *model, dims map[string]int64) *network {
	net := &network{opset: m.opset, stated: map[string]*declared{}, tensors: map[string]*tensor{}}
	for _, s := range m.initializers {
		about(func() string { return fmt.Sprintf("initializer %q", s.name) }, func() {
			t := s.tensor()
			t.constant = true
			net.define(t)
		})
	}
	m.inputs = slices.DeleteFunc(m.inputs, func(v *declared) bool { return net.tensors[v.name] != nil })
	net.dimensions = newDimensions(m, dims)
	net.addInputs(m.inputs)

	for _, v := range slices.Concat(m.others, m.outputs) {
		if other := net.stated[v.name]; other == nil || v.detail() >= other.detail() {
			net.stated[v.name] = v
		}
	}
	for _, n := range m.nodes {
		if err := ctx.Err(); err != nil {
			fail("%v", err)
		}
		about(n.String, func() { net.addNode(n) })
	}
	for _, v := range m.outputs {
		if net.tensors[v.name] == nil {
			fail("no node writes the graph's output %q; export the model again", v.name)
		}
		net.tensors[v.name].output = true
		net.returned = append(net.returned, net.tensors[v.name])
	}
	if len(net.stages) == 0 {
		fail("no node of the model reads an input, so there is nothing to plan")
	}
	return net
}

func (net *network) addInputs(inputs []*declared) {
	first := "" // of those with a dimension missing
	for _, v := range inputs {
		about(func() string { return fmt.Sprintf("input %q", v.name) }, func() {
			shape, ok := net.shape(v)
			switch {
			case v.notTensor:
				notTensor()
			case !v.ranked:
				fail("the file states no shape for it; export the model with its input shapes")
			case ok:
				net.define(&tensor{name: v.name, dtype: v.dtype, shape: shape, input: true, fromData: true})
			case first == "":
				first = v.name
			}
		})
	}
	if len(net.missing) > 0 {
		fail("input %q has a symbolic dimension with no value; give %s", first, net.flags())
	}
}

func (net *network) addNode(n *node) {
	if n.hasSubgraph {
		fail("it holds a subgraph, whose memory depends on the path taken; " +
			"export the model without control flow, or each branch or body as a model of its own")
	}
	if len(n.outputs) > maxTensors {
		tooMany(maxTensors, "tensors")
	}
	c := &call{network: net, stage: &stage{node: n, position: len(net.stages)}}
	for _, name := range n.inputs {
		t := net.tensors[name]
		if t == nil && name != "" {
			fail("it reads %q, which no earlier node writes; sort the graph topologically, or export it again", name)
		}
		c.operands = append(c.operands, t)
		if t == nil || t.constant {
			continue
		}
		c.fromData, c.basis = c.fromData || t.fromData, max(c.basis, t.basis)
		if len(t.readers) == 0 || t.readers[len(t.readers)-1] != c.stage {
			t.readers, c.reads = append(t.readers, c.stage), append(c.reads, t)
		}
	}

	unknown := attempt(c.apply)
	if unknown != nil && !unknown.undecided {
		panic(unknown)
	}
	if unknown != nil {
		c.joins, c.reshapes, c.overwrites = false, false, nil
		c.fromData = c.fromData || len(n.inputs) == 0 // it may be a source
	}
	if c.basis == bounded { // offsets, and which operand is broadcast, are not known
		if c.joins = false; len(c.operands) > 1 {
			c.overwrites = nil
		}
	}
	constant := len(c.reads) == 0 && !c.fromData
	for i, name := range n.outputs {
		if name == "" {
			continue
		}
		t := c.output(i, unknown)
		t.constant, t.fromData, t.basis = constant, c.fromData, max(t.basis, c.basis)
		net.define(t)
		t.writer, c.writes = c.stage, append(c.writes, t)
		if v := net.stated[name]; v != nil && unknown == nil {
			net.confirm(t, v)
		}
	}
	if !constant {
		net.stages = append(net.stages, c.stage)
	}
}

// output returns output i as inferred or, if that failed, as the file states it.
func (c *call) output(i int, unknown *failure) *tensor {
	name := c.outputs[i]
	if unknown == nil {
		if i >= len(c.results) {
			fail("it has %d outputs, and the operator only %d", len(c.outputs), len(c.results))
		}
		c.results[i].name = name
		return c.results[i]
	}
	c.missing = nil
	if v := c.stated[name]; v != nil && v.notTensor {
		notTensor()
	} else if v != nil && v.dtype != 0 {
		if t := c.statedOutput(v, unknown); t != nil {
			return t
		}
	}
	if len(c.missing) > 0 {
		fail("%s; give the most that %q can hold with %s", unknown.text, name, c.flags())
	}
	fail("%s, and the file states no shape for %q; add its type and largest shape to the model's value_info", unknown.text, name)
	return nil
}

// statedOutput returns nil if the stated shape lacks a value.
func (c *call) statedOutput(v *declared, unknown *failure) *tensor {
	names := len(c.known)
	followsInputs := slices.ContainsFunc(v.shape, func(d declaredDim) bool { return d.name != "" })
	shape, ok := c.shape(v)
	if !ok {
		return nil
	}
	if len(shape) == 0 || slices.ContainsFunc(shape, func(d dim) bool { return d.is(0) }) {
		fail("%s, and the file states %v for %q, which converters write for a shape that they do not know; "+
			"state its largest shape in the model's value_info, and [1] for a scalar", unknown.text, valuesOf(shape), v.name)
	}
	t := &tensor{name: v.name, dtype: v.dtype, shape: shape, basis: asStated}
	ownName := len(c.known) > names
	if ownName || c.fromData && c.hasRule() {
		t.basis = bounded
	}
	// Such a shape was stated for today's inputs, and would not grow with them.
	if ownName || !followsInputs {
		for _, operand := range c.reads {
			c.pinned(operand.shape)
		}
	}
	return t
}

func notTensor() {
	fail("sequences, maps and optionals have no fixed size; export the model with tensors in their place")
}

// define checks a tensor and makes it known by its name.
func (net *network) define(t *tensor) {
	switch {
	case len(net.tensors) == maxTensors:
		tooMany(maxTensors, "tensors")
	case t.name == "":
		fail("it has no name")
	case net.tensors[t.name] != nil:
		fail("%q is defined twice; export the model again", t.name)
	case t.dtype.bits() == 0:
		fail("%q is of %v, which a pipeline cannot size; leave that part out of the model", t.name, t.dtype)
	case len(t.shape) > maxRank:
		fail("%q has %d dimensions; the limit is %d", t.name, len(t.shape), maxRank)
	}
	elements := int64(1)
	for _, d := range t.shape {
		if d.value < 0 {
			fail("%q would have the shape %v; check each --dim", t.name, valuesOf(t.shape))
		}
		if max(d.value, 1) > maxElements/elements {
			fail("%q would have the shape %v; the limit is 2^48 elements", t.name, valuesOf(t.shape))
		}
		elements *= max(d.value, 1)
	}
	if net.bytes += t.bytes(); net.bytes > maxBytes {
		fail("the tensors come to more than 2^60 bytes, which is the limit")
	}
	net.tensors[t.name] = t
	if !t.constant {
		net.buffers = append(net.buffers, t)
	}
}

// bytes returns a defined tensor's size under the given dimensions.
func (t *tensor) bytes() int64 {
	bits := t.dtype.bits()
	for _, d := range t.shape {
		bits *= d.value
	}
	return (bits + 7) / 8
}
