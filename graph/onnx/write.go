package onnx

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// A writer lays a network out as a pipeline file.
type writer struct {
	*network
	bufferNames names
	stageNames  names
	nameOf      map[*tensor]string
	used        map[*symbol]bool
}

func (net *network) pipeline(name string) []byte {
	w := &writer{network: net, nameOf: map[*tensor]string{}, used: map[*symbol]bool{}}
	// Names that need no change go first, so that they keep theirs.
	for _, changed := range []bool{false, true} {
		for _, t := range net.buffers {
			if legal := legalName(t.name); changed == (legal != t.name) {
				w.nameOf[t] = w.bufferNames.claim(legal)
			}
		}
	}
	buffers, stages := w.buffersNode(), w.stagesNode()

	file := &yaml.Node{Kind: yaml.MappingNode}
	put(file, "version", bare("1"))
	if name != "" {
		put(file, "name", text(legalName(name)))
	}
	if params := w.paramsNode(); len(params.Content) > 0 {
		put(file, "params", params)
	}
	put(file, "buffers", buffers)
	put(file, "stages", stages)
	file.HeadComment = "Imported from an ONNX model. Kernels' own scratch is not in it: add that as workspace."
	if slices.ContainsFunc(net.stages, func(s *stage) bool { return s.idle }) {
		file.HeadComment += "\nA stage that writes nothing has nothing to do: views put its result in place."
	}

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(file), encoder.Close()); err != nil {
		fail("writing the pipeline: %v", err)
	}
	return out.Bytes()
}

func (w *writer) buffersNode() *yaml.Node {
	all := &yaml.Node{Kind: yaml.MappingNode}
	add := func(name string, buffer *yaml.Node) { all.Content = append(all.Content, reference(name), buffer) }
	if size := w.weights(); !size.is(0) {
		weights := flow(yaml.MappingNode)
		put(weights, "size", w.number(size))
		put(weights, "role", bare("external"))
		add(w.bufferNames.claim("weights"), weights)
	}
	for _, t := range w.buffers {
		buffer := w.buffer(t, t.parent)
		add(w.nameOf[t], buffer)
		if t.input {
			put(buffer, "role", bare("input"))
		}
		if t.input && t.output {
			// A buffer has one role, so a view takes the other.
			buffer = w.buffer(t, t)
			add(w.bufferNames.claim(w.nameOf[t]+".out"), buffer)
		}
		if t.output {
			put(buffer, "role", bare("output"))
		}
	}
	return all
}

func (w *writer) buffer(t, parent *tensor) *yaml.Node {
	buffer := flow(yaml.MappingNode)
	if parent != nil {
		put(buffer, "view", w.tensor(parent))
	}
	if t.piece {
		put(buffer, "offset", w.number(t.offset))
	}
	if name := dtypes[t.dtype].name; name != "" {
		put(buffer, "shape", flow(yaml.SequenceNode, mapped(t.shape, w.number)...))
		put(buffer, "dtype", bare(name))
	} else {
		put(buffer, "size", w.number(w.size(t)))
	}
	return buffer
}

func (w *writer) size(t *tensor) dim {
	return w.ceilDiv(product(t.shape).times(t.dtype.bits()), fixed(8))
}

// weights returns the size of the constants that stages read or the graph
// returns, each once. What only went into deriving them is not needed to run.
func (w *writer) weights() dim {
	total, counted := zero, map[*tensor]bool{}
	count := func(t *tensor) {
		if t != nil && t.constant && !counted[t] {
			counted[t] = true
			total = total.add(w.size(t))
		}
	}
	for _, s := range w.stages {
		for _, t := range s.operands {
			count(t)
		}
	}
	for _, t := range w.returned {
		count(t)
	}
	return total
}

func (w *writer) stagesNode() *yaml.Node {
	all := &yaml.Node{Kind: yaml.SequenceNode}
	for _, s := range w.stages {
		name := s.name
		if name == "" {
			name = fmt.Sprint(s.op, "_", s.index)
		}
		stage := flow(yaml.MappingNode)
		put(stage, "name", reference(w.stageNames.claim(legalName(name))))
		if s.op != "" {
			put(stage, "op", reference(legalName(s.op)))
		}
		if len(s.reads) > 0 {
			put(stage, "reads", flow(yaml.SequenceNode, mapped(s.reads, w.tensor)...))
		}
		if len(s.writes) > 0 && !s.idle {
			put(stage, "writes", flow(yaml.SequenceNode, mapped(s.writes, w.tensor)...))
		}
		if s.inplace != nil {
			put(stage, "inplace", flow(yaml.MappingNode, w.tensor(s.writes[0]), w.tensor(s.inplace)))
		}
		all.Content = append(all.Content, stage)
	}
	return all
}

var inWords = strings.NewReplacer(
	">=", "at least", "<=", "at most", "==", "is", "!=", "is not", "+", "plus", "-", "minus", "*", "times",
)

// paramsNode comes last, once it is known which quotients are used.
func (w *writer) paramsNode() *yaml.Node {
	for _, c := range w.conditions {
		w.use(c.left, c.right)
	}
	for _, s := range slices.Backward(w.symbols) {
		if w.used[s] {
			w.use(s.operands...)
		}
	}
	params := &yaml.Node{Kind: yaml.MappingNode}
	for _, s := range w.symbols {
		if s.formula == "" {
			put(params, s.name, bare(fmt.Sprint(s.value)))
		}
	}
	for _, s := range w.symbols {
		if s.formula != "" && w.used[s] {
			put(params, s.name, bare(s.formula))
		}
	}
	for i, c := range w.conditions {
		name := w.paramNames.claim(identifier("needs " + inWords.Replace(c.String())))
		key := put(params, name, bare(fmt.Sprintf("1 / (%v)", c)))
		if i == 0 {
			key.HeadComment = "The shapes hold only where these do; elsewhere one divides by zero.\nFor such values, import the model again."
		}
	}
	return params
}

func (w *writer) use(dims ...dim) {
	for _, d := range dims {
		for _, t := range d.terms {
			for _, s := range t.symbols {
				w.used[s] = true
			}
		}
	}
}

func (w *writer) number(d dim) *yaml.Node {
	w.use(d)
	if d.constant() {
		return bare(d.String())
	}
	return text(d.String())
}

func (w *writer) tensor(t *tensor) *yaml.Node { return reference(w.nameOf[t]) }

// reference returns a name as a pipeline spells it.
func reference(name string) *yaml.Node { return text(strings.ReplaceAll(name, "$", "$$")) }

var ordinary = regexp.MustCompile(`^[\w/][\w/.*+ -]*$`)

// text returns a scalar that reads back as exactly s.
func text(s string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	if !ordinary.MatchString(s) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

func bare(s string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: s} }

func flow(kind yaml.Kind, content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: kind, Style: yaml.FlowStyle, Content: content}
}

// put adds an entry to a mapping and returns its key.
func put(mapping *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	k := text(key)
	mapping.Content = append(mapping.Content, k, value)
	return k
}
