package onnx

import (
	"bytes"
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// A model is the part of an ONNX file that sizes depend on. Field numbers in
// this file are those of onnx.proto.
type model struct {
	opset        int64 // of the default domain; 0 if the model does not use it
	nodes        []*node
	initializers []*stored
	inputs       []*declared
	outputs      []*declared
	others       []*declared
}

type node struct {
	index            int
	name, op, domain string
	inputs, outputs  []string // "" for one that is left out
	attrs            map[string]*attribute
	hasSubgraph      bool
}

func (n *node) String() string {
	op := n.op
	if n.domain != "" {
		op = n.domain + "." + op
	}
	if n.name == "" && len(n.outputs) > 0 {
		return fmt.Sprintf("node %d (%s, writing %q)", n.index, printable(op), n.outputs[0])
	}
	return fmt.Sprintf("node %q (%s)", n.name, printable(op))
}

// An attribute holds a single number as a list of one.
type attribute struct {
	ints   []int64
	floats []float64
	text   string
	tensor *stored
}

// A stored tensor is an initializer or a constant. Its data is decoded on demand.
type stored struct {
	name    string
	dtype   dtype
	shape   []int64
	message []byte
}

// A declared tensor is what the file states about one.
type declared struct {
	name      string
	notTensor bool // a sequence, a map or an optional
	dtype     dtype
	ranked    bool
	shape     []declaredDim
}

// A declaredDim has a value, or a name, or neither.
type declaredDim struct {
	value int64 // negative if not given
	name  string
}

// A decoder counts what it keeps, since a few bytes can ask for a large record.
type decoder struct{ records int }

func keep[T any](d *decoder, list *[]T, item T) {
	if d.records++; d.records > maxRecords {
		tooMany(maxRecords, "names, attributes and dimensions")
	}
	*list = append(*list, item)
}

func decodeModel(file []byte) *model {
	switch {
	case len(file) > MaxModelSize:
		fail("the file is larger than ONNX's limit of 2 GiB; save the model with its weights as external data")
	case bytes.HasPrefix(file, []byte("version https://git-lfs")):
		fail("not an ONNX model but a Git LFS pointer to one; run git lfs pull")
	}
	m, d := &model{}, &decoder{}
	var hasGraph, hasOpset bool
	for f := range fields(file) {
		switch f.number {
		case 7:
			d.graph(m, f.bytes())
			hasGraph = true
		case 8:
			if domain, version := decodeOpset(f.bytes()); domain == "" {
				m.opset = version
			}
			hasOpset = true
		}
	}
	if !hasGraph || !hasOpset {
		damaged()
	}
	return m
}

func decodeOpset(message []byte) (domain string, version int64) {
	for f := range fields(message) {
		switch f.number {
		case 1:
			domain = decodeDomain(f)
		case 2:
			version = f.int()
		}
	}
	return domain, version
}

func decodeDomain(f field) string {
	if f.text() == "ai.onnx" {
		return ""
	}
	return f.text()
}

func (d *decoder) graph(m *model, message []byte) {
	for f := range fields(message) {
		switch f.number {
		case 1:
			if len(m.nodes) == maxNodes {
				tooMany(maxNodes, "nodes")
			}
			keep(d, &m.nodes, d.node(len(m.nodes), f.bytes()))
		case 5:
			keep(d, &m.initializers, d.tensor(f.bytes()))
		case 15:
			keep(d, &m.initializers, d.sparseTensor(f.bytes()))
		case 11:
			keep(d, &m.inputs, d.valueInfo(f.bytes()))
		case 12:
			keep(d, &m.outputs, d.valueInfo(f.bytes()))
		case 13:
			keep(d, &m.others, d.valueInfo(f.bytes()))
		}
	}
}

func (d *decoder) node(index int, message []byte) *node {
	n := &node{index: index}
	var attrs [][]byte
	for f := range fields(message) {
		switch f.number {
		case 1:
			keep(d, &n.inputs, f.text())
		case 2:
			keep(d, &n.outputs, f.text())
		case 3:
			n.name = f.text()
		case 4:
			n.op = f.text()
		case 5:
			keep(d, &attrs, f.bytes())
		case 7:
			n.domain = decodeDomain(f)
		}
	}
	n.attrs = make(map[string]*attribute, len(attrs))
	for _, message := range attrs {
		d.attribute(n, message)
	}
	return n
}

func (d *decoder) attribute(n *node, message []byte) {
	name, a := "", &attribute{}
	for f := range fields(message) {
		switch f.number {
		case 1:
			name = f.text()
		case 2, 7:
			for bits := range f.items(protowire.Fixed32Type) {
				keep(d, &a.floats, float64(math.Float32frombits(uint32(bits))))
			}
		case 3, 8:
			d.ints(&a.ints, f)
		case 4:
			a.text = f.text()
		case 5:
			a.tensor = d.tensor(f.bytes())
		case 22:
			a.tensor = d.sparseTensor(f.bytes())
		case 6, 11:
			n.hasSubgraph = true
		}
	}
	n.attrs[name] = a
}

func (d *decoder) ints(list *[]int64, f field) {
	for bits := range f.items(protowire.VarintType) {
		keep(d, list, int64(bits))
	}
}

func (d *decoder) tensor(message []byte) *stored {
	t := &stored{message: message}
	for f := range fields(message) {
		switch f.number {
		case 1:
			d.ints(&t.shape, f)
		case 2:
			t.dtype = dtype(f.int())
		case 8:
			t.name = f.text()
		}
	}
	return t
}

// sparseTensor returns the dense tensor that a sparse one stands for, without data.
func (d *decoder) sparseTensor(message []byte) *stored {
	t := &stored{}
	for f := range fields(message) {
		switch f.number {
		case 1:
			values := d.tensor(f.bytes())
			t.name, t.dtype = values.name, values.dtype
		case 3:
			d.ints(&t.shape, f)
		}
	}
	return t
}

func (d *decoder) valueInfo(message []byte) *declared {
	v := &declared{}
	for f := range fields(message) {
		switch f.number {
		case 1:
			v.name = f.text()
		case 2:
			for kind := range fields(f.bytes()) {
				switch kind.number {
				case 1:
					d.tensorType(v, kind.bytes())
				case 4, 5, 8, 9:
					v.notTensor = true
				}
			}
		}
	}
	return v
}

func (d *decoder) tensorType(v *declared, message []byte) {
	for f := range fields(message) {
		switch f.number {
		case 1:
			v.dtype = dtype(f.int())
		case 2:
			v.ranked = true
			for dim := range fields(f.bytes()) {
				if dim.number == 1 {
					keep(d, &v.shape, decodeDim(dim.bytes()))
				}
			}
		}
	}
}

func decodeDim(message []byte) declaredDim {
	dim := declaredDim{value: -1}
	for f := range fields(message) {
		switch f.number {
		case 1:
			dim.value = f.int()
		case 2:
			// Converters write these for "unknown": two of them need not be equal.
			if name := f.text(); name != "?" && name != "None" && name != "-1" {
				dim.name = name
			}
		}
	}
	return dim
}
