package report

import (
	"fmt"
	"slices"
	"sort"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
)

// piece is the bytes [low, high) of a root, and the node that last wrote them.
type piece struct {
	low, high int64
	writer    int
}

// contents is the written pieces of one root, in order.
type contents []piece

func (c contents) overlapping(p piece) (from, to int) {
	return sort.Search(len(c), func(i int) bool { return c[i].high > p.low }),
		sort.Search(len(c), func(i int) bool { return c[i].low >= p.high })
}

func (c contents) write(p piece) contents {
	from, to := c.overlapping(p)
	pieces := []piece{p}
	if from < to && c[from].low < p.low {
		pieces = slices.Insert(pieces, 0, piece{c[from].low, p.low, c[from].writer})
	}
	if from < to && c[to-1].high > p.high {
		pieces = append(pieces, piece{p.high, c[to-1].high, c[to-1].writer})
	}
	return slices.Replace(c, from, to, pieces...)
}

// flow follows the bytes of each root through one frame, to draw who reads whose writes.
type flow struct {
	*drawing
	plan     *plan.Plan
	bufferAt map[string]int
	roots    map[string]contents
}

// addData also gives a node to each buffer that comes from outside the frame or leaves it.
func (d *drawing) addData(p *plan.Plan) {
	f := flow{d, p, indexBuffers(p), map[string]contents{}}
	sources := map[string]int{}
	for _, b := range p.Buffers {
		if b.Role != plan.Temp && b.Role != plan.Output {
			sources[b.Name] = f.addBuffer(b)
			f.write(b.Name, sources[b.Name])
		}
	}
	for i, st := range p.Stages {
		for _, name := range st.Clears {
			f.write(name, i)
		}
		for _, name := range st.Reads {
			f.read(name, i)
		}
		for _, name := range st.Writes {
			f.write(name, i)
		}
	}
	for _, b := range p.Buffers {
		switch b.Role {
		case plan.Output:
			f.read(b.Name, f.addBuffer(b))
		case plan.State, plan.External:
			for _, written := range f.roots[b.Name] {
				if written.writer != sources[b.Name] {
					e := d.edge(written.writer, sources[b.Name])
					e.buffers, e.backward = []string{"writes"}, d.edges[[2]int{sources[b.Name], written.writer}] != nil
				}
			}
		}
	}
}

func (f flow) addBuffer(b plan.Buffer) int {
	shape := "ellipse"
	if b.Role == plan.State || b.Role == plan.External {
		shape = "cylinder"
	}
	return f.addNode(shape, "#f1f3f5", visible(b.Name), fmt.Sprintf("%s %s", b.Memory, b.Role))
}

// locate gives an empty root one byte, so that it has edges too.
func (f flow) locate(name string, writer int) (root string, p piece) {
	b := &f.plan.Buffers[f.bufferAt[name]]
	if b.View == "" {
		return name, piece{0, max(b.Size, 1), writer}
	}
	return b.View, piece{b.ViewOffset, b.ViewOffset + b.Size, writer}
}

func (f flow) write(name string, writer int) {
	if root, p := f.locate(name, writer); p.low < p.high {
		f.roots[root] = f.roots[root].write(p)
	}
}

func (f flow) read(name string, reader int) {
	root, p := f.locate(name, reader)
	label := visible(name) + "  " + req.FormatSize(f.plan.Buffers[f.bufferAt[name]].Size)
	from, to := f.roots[root].overlapping(p)
	for _, written := range f.roots[root][from:max(from, to)] {
		if written.writer == reader {
			continue
		}
		if e := f.edge(written.writer, reader); len(e.buffers) == 0 || e.buffers[len(e.buffers)-1] != label {
			e.buffers = append(e.buffers, label)
		}
	}
}
