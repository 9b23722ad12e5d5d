package onnx

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A writer lays a network out as a pipeline file, one buffer or stage a line.
// It writes the text itself: yaml.v3's encoder keeps every event of a document,
// which came to 4 GB for 100,000 nodes.
type writer struct {
	*network
	out         bytes.Buffer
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
	// The body comes first, since it decides which params are needed.
	w.writeBuffers()
	w.writeStages()
	body := w.out.Bytes()
	w.out = bytes.Buffer{}

	w.printf("# Imported from an ONNX model. Kernels' own scratch is not in it: add that as workspace.\n")
	if slices.ContainsFunc(net.stages, func(s *stage) bool { return s.idle }) {
		w.printf("# A stage that writes nothing has nothing to do: views put its result in place.\n")
	}
	w.printf("version: 1\n")
	if name != "" {
		w.printf("name: %s\n", quoted(legalName(name)))
	}
	w.writeParams()
	return append(w.out.Bytes(), body...)
}

func (w *writer) printf(format string, args ...any) {
	if fmt.Fprintf(&w.out, format, args...); w.out.Len() > maxTextBytes {
		tooMany(maxTextBytes, "bytes of names and shapes")
	}
}

func (w *writer) writeBuffers() {
	w.printf("\nbuffers:\n")
	if size := w.weights(); !size.is(0) {
		w.printf("  %s: {size: %s, role: external}\n", w.bufferNames.claim("weights"), w.number(size))
	}
	for _, t := range w.buffers {
		switch name := w.nameOf[t]; {
		case t.input:
			w.writeBuffer(name, t, nil, "input")
			if t.output { // a buffer has one role, so a view takes the other
				w.writeBuffer(w.bufferNames.claim(name+".out"), t, t, "output")
			}
		case t.output:
			w.writeBuffer(name, t, t.parent, "output")
		default:
			w.writeBuffer(name, t, t.parent, "")
		}
	}
}

func (w *writer) writeBuffer(name string, t, parent *tensor, role string) {
	w.printf("  %s: {", key(name, "\n  "))
	if parent != nil {
		w.printf("view: %s, ", reference(w.nameOf[parent]))
	}
	if t.piece {
		w.printf("offset: %s, ", w.number(t.offset))
	}
	if dtype := dtypes[t.dtype].name; dtype != "" {
		w.printf("shape: [%s], dtype: %s", strings.Join(mapped(t.shape, w.number), ", "), dtype)
	} else {
		w.printf("size: %s", w.number(w.size(t)))
	}
	if role != "" {
		w.printf(", role: %s", role)
	}
	w.printf("}\n")
}

func (w *writer) size(t *tensor) dim {
	return w.ceilDiv(product(t.shape).times(t.dtype.bits()), fixed(8))
}

// weights returns the size of the constants that stages read or the graph
// returns, each once. What only went into deriving them is not needed to run.
func (w *writer) weights() dim {
	total, counted := zero, map[*tensor]bool{}
	count := func(tensors []*tensor) {
		for _, t := range tensors {
			if t != nil && t.constant && !counted[t] {
				total, counted[t] = total.add(w.size(t)), true
			}
		}
	}
	for _, s := range w.stages {
		count(s.operands)
	}
	count(w.returned)
	return total
}

func (w *writer) writeStages() {
	w.printf("\nstages:\n")
	for _, s := range w.stages {
		name := s.name
		if name == "" {
			name = fmt.Sprint(s.op, "_", s.index)
		}
		w.printf("  - {name: %s, op: %s", reference(w.stageNames.claim(legalName(name))), reference(legalName(s.op)))
		w.writeList("reads", s.reads)
		if !s.idle {
			w.writeList("writes", s.writes)
		}
		if s.inplace != nil {
			w.printf(", inplace: {%s: %s}", key(w.nameOf[s.writes[0]], " "), reference(w.nameOf[s.inplace]))
		}
		w.printf("}\n")
	}
}

func (w *writer) writeList(field string, tensors []*tensor) {
	if len(tensors) > 0 {
		names := mapped(tensors, func(t *tensor) string { return reference(w.nameOf[t]) })
		w.printf(", %s: [%s]", field, strings.Join(names, ", "))
	}
}

var inWords = strings.NewReplacer(
	">=", "at least", "<=", "at most", "==", "is", "!=", "is not", "+", "plus", "-", "minus", "*", "times",
)

func (w *writer) writeParams() {
	if len(w.symbols) == 0 {
		return
	}
	for _, c := range w.conditions {
		w.use(c.left, c.right)
	}
	for _, s := range slices.Backward(w.symbols) {
		if w.used[s] {
			w.use(s.operands...)
		}
	}
	w.printf("\nparams:\n")
	for _, s := range w.symbols {
		if s.formula == "" {
			w.printf("  %s: %d\n", quoted(s.name), s.value)
		}
	}
	for _, s := range w.symbols {
		if s.formula != "" && w.used[s] {
			w.printf("  %s: %s\n", s.name, s.formula)
		}
	}
	w.printf("  # The shapes hold only where these do; elsewhere one divides by zero.\n")
	w.printf("  # For such values, import the model again.\n")
	for _, c := range w.conditions {
		w.printf("  %s: 1 / (%v)\n", w.paramNames.claim(identifier("needs "+inWords.Replace(c.String()))), c)
	}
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

func (w *writer) number(d dim) string {
	w.use(d)
	text := d.String()
	if keyword.MatchString(text) {
		return strconv.Quote(text)
	}
	return text
}

var (
	ordinary = regexp.MustCompile(`^[A-Za-z_/][\w/.-]*$`)
	keyword  = regexp.MustCompile(`^(?i:null|true|false|yes|no|on|off)$`)
)

// quoted returns a scalar that reads back as exactly text, which is valid
// UTF-8. Go's escapes are all YAML's too.
func quoted(text string) string {
	if ordinary.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// reference returns a name as a pipeline spells it.
func reference(name string) string { return quoted(strings.ReplaceAll(name, "$", "$$")) }

// key is reference for a mapping's key. YAML needs a long one marked, and then
// a gap before its colon.
func key(name, gap string) string {
	text := reference(name)
	if len(text) > 1000 {
		return "? " + text + gap
	}
	return text
}
