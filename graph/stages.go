package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/graph/diag"
)

func (b *builder) stages() {
	count := len(b.spec.Stages)
	b.stageIndex = make(map[string]int, count)
	b.outline.Stages = make([]plan.Stage, count)
	b.stagePos = make([]diag.Pos, count)
	b.dependencies = make([][]Dependency, count)
	if count == 0 && !b.spec.Source.Faulty {
		b.errorf(b.spec.Source.Key("stages"), "the pipeline has no stages")
	}
	for i := range b.spec.Stages {
		s := &b.spec.Stages[i]
		b.stagePos[i] = s.Source.Pos
		if first, twice := b.stageIndex[s.Name]; twice {
			b.mistakes.Add(s.Source.Key("name"), fmt.Sprintf("there are two stages called %q", s.Name), diag.Note{Pos: b.stagePos[first], Text: "the first is here"})
		} else if (s.Name != "" || !s.Source.Faulty) && b.checkName("stage", s.Name, s.Source.Pos) {
			b.stageIndex[s.Name] = i
		}
	}
	spellings := map[string]string{}
	for i := range b.spec.Stages {
		s, out := &b.spec.Stages[i], &b.outline.Stages[i]
		*out = plan.Stage{Name: s.Name, Op: strings.ToValidUTF8(s.Op, "\uFFFD"), Stream: cmp.Or(s.Stream, defaultStream)}
		if strings.EqualFold(s.Stream, plan.HostStream) || strings.EqualFold(s.Stream, "cpu") {
			out.Stream = plan.HostStream
		}
		b.checkName("stream", out.Stream, s.Source.Pos)
		if other, known := spellings[strings.ToLower(out.Stream)]; !known {
			spellings[strings.ToLower(out.Stream)] = out.Stream
		} else if other != out.Stream {
			b.warnings.Add(s.Source.Key("stream"), fmt.Sprintf("warning: %q and %q are two streams, since letter case counts in their names", other, out.Stream))
		}
		out.Reads = b.addUses(i, reads, s.Reads)
		out.Writes = b.addUses(i, writes, s.Writes)
		b.addAfter(i)
		b.addOffers(i)
		for _, m := range req.Memories() {
			if ws := *s.Workspace.At(m); ws != nil {
				b.addWorkspace(i, m, ws)
			}
		}
	}
}

func (b *builder) onHost(stage int) bool { return b.outline.Stages[stage].Stream == plan.HostStream }

// addUses returns the names without repeats.
func (b *builder) addUses(stage int, kind useKind, names []string) (distinct []string) {
	s, verb := &b.spec.Stages[stage], kind.String()
	for item, name := range names {
		buffer, known := b.bufferIndex[name]
		if !known {
			text := fmt.Sprintf("stage %q %s %q, which is not a declared buffer", s.Name, verb, name)
			if meant := b.unknownName(s.Source.Item(verb, item), text, name, b.bufferIndex, b.bufferPos); meant >= 0 {
				b.declared[b.declared[meant].root].excused = true
			}
			continue
		}
		d := &b.declared[buffer]
		if d.lastUse.stage == stage && d.lastUse.kind == kind {
			continue
		}
		d.lastUse = use{stage, buffer, kind, item}
		if b.onHost(stage) && d.sound && b.rootOf(buffer).Memory == req.Device {
			b.errorf(s.Source.Item(verb, item), "host stage %q %s %q, which is device memory; make it pinned or host, or put the stage on a stream", s.Name, verb, name)
		}
		root := &b.declared[d.root]
		root.uses = append(root.uses, d.lastUse)
		root.excused = root.excused || !d.sound
		distinct = append(distinct, name)
	}
	return distinct
}

func (b *builder) addAfter(stage int) {
	s, out := &b.spec.Stages[stage], &b.outline.Stages[stage]
	for item, name := range s.After {
		switch before, known := b.stageIndex[name]; {
		case !known:
			text := fmt.Sprintf("stage %q comes after %q, which is not a stage", s.Name, name)
			b.unknownName(s.Source.Item("after", item), text, name, b.stageIndex, b.stagePos)
		case before == stage:
			b.errorf(s.Source.Item("after", item), "stage %q comes after itself", s.Name)
		default:
			out.After = append(out.After, name)
			b.dependencies[stage] = append(b.dependencies[stage], Dependency{Stage: before, AtLaunch: b.onHost(stage)})
		}
	}
}

func (b *builder) addOffers(stage int) {
	s, out := &b.spec.Stages[stage], &b.outline.Stages[stage]
	for item, offer := range s.InPlace {
		if why := b.objectToOffer(s, offer); why != "" {
			b.errorf(s.Source.Item("inplace", item), "stage %q cannot write %q over %q: %s", s.Name, offer.Out, offer.In, why)
		}
		out.InPlace = append(out.InPlace, offer)
	}
}

// objectToOffer says why an offer makes no sense. Whether a sensible one is safe
// depends on the schedule, and is for the planner to say.
func (b *builder) objectToOffer(s *Stage, offer plan.Offer) string {
	switch {
	case !slices.Contains(s.Writes, offer.Out):
		return fmt.Sprintf("%q is not among its writes; the form is inplace: {out: in}", offer.Out)
	case !slices.Contains(s.Reads, offer.In):
		return fmt.Sprintf("%q is not among its reads; the form is inplace: {out: in}", offer.In)
	}
	out, knownOut := b.bufferIndex[offer.Out]
	in, knownIn := b.bufferIndex[offer.In]
	if !knownOut || !knownIn || !b.declared[out].sound || !b.declared[in].sound {
		return "" // already reported
	}
	for _, i := range []int{out, in} {
		if buffer, root := &b.outline.Buffers[i], b.rootOf(i); buffer.Size != root.Size {
			return fmt.Sprintf("%q is only a part of %q", buffer.Name, root.Name)
		}
	}
	switch {
	case b.rootOf(out) == b.rootOf(in):
		return "they are the same bytes already"
	case b.rootOf(out).Memory != b.rootOf(in).Memory:
		return "they are in different memories"
	}
	return ""
}

func (b *builder) addWorkspace(stage int, m req.Memory, ws *Workspace) {
	s := &b.spec.Stages[stage]
	buffer := plan.Buffer{Name: plan.WorkspaceName(s.Name, m), WorkspaceOf: s.Name, Memory: m}
	from := ws.Extent
	whole, _ := b.measure("workspace", buffer.Name, from, b.align)
	if m == req.Device && b.onHost(stage) {
		b.errorf(from.Source.Pos, "host stage %q cannot have device workspace", s.Name)
	}
	if other, taken := b.bufferIndex[buffer.Name]; taken {
		b.errorf(b.bufferPos[other], "the name %q belongs to the %s workspace of stage %q", buffer.Name, m, s.Name)
	}
	if len(ws.Parts) > 0 && (ws.Size != 0 || ws.DType != "") {
		b.errorf(from.Source.Pos, "workspace %q has both a size and parts", buffer.Name)
	}
	block := req.Block{Size: whole.size, Align: whole.align}
	seen := make(map[string]bool, len(ws.Parts))
	var formulas []string
	for _, part := range ws.Parts {
		if b.checkName("part", part.Name, part.Source.Pos) && seen[part.Name] {
			b.errorf(part.Source.Pos, "workspace %q has two parts called %q", buffer.Name, part.Name)
		}
		seen[part.Name] = true
		piece, _ := b.measure("part", part.Name, part.Extent, b.align)
		grown, offset, err := block.Append(req.Block{Size: piece.size, Align: piece.align})
		if err != nil {
			b.errorf(part.Source.Pos, "workspace %q: %v", buffer.Name, err)
			break
		}
		block = grown
		buffer.Parts = append(buffer.Parts, plan.Part{Name: part.Name, Size: piece.size, Align: piece.align, Offset: offset, Layout: piece.layout})
		from.Params = append(slices.Clip(from.Params), part.Params...)
		if part.Formula != "" {
			formulas = append(formulas, part.Name+" "+part.Formula)
		}
	}
	from.Formula = cmp.Or(strings.Join(formulas, " + "), from.Formula)
	buffer.Size, buffer.Align, buffer.Layout = block.Size, block.Align, whole.layout
	b.addBuffer(buffer, from)
}
