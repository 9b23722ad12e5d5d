// Package guard is the arena's debug mode. It gives every buffer a range of its own between
// guards, keeps all that is not alive poisoned, and finds out when the poison has been disturbed.
package guard

import (
	"fmt"
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
)

// width is the least number of poisoned bytes between two buffers.
const width = 4096

// StateCopy names one copy of state, which the profiles of a merged plan may share.
type StateCopy struct {
	pipeline, buffer string
	memory           req.Memory
	offset           int64
}

// CopyOf returns the copy that the state buffer b of p names.
func CopyOf(p *plan.Plan, b *plan.Buffer) StateCopy {
	return StateCopy{p.Name, b.Name, b.Memory, b.Offsets[0]}
}

// Spread returns a copy of p in which nothing shares bytes, not even from frame to frame.
func Spread(p *plan.Plan) (*plan.Plan, error) {
	s := spreader{stateNeed: map[StateCopy]req.Block{}, stateAt: map[StateCopy][]int64{}}
	for _, member := range p.Members() {
		for _, b := range member.Buffers {
			if b.Role == plan.State {
				key := CopyOf(member, &b)
				s.stateNeed[key] = req.Block{Size: max(s.stateNeed[key].Size, b.Size), Align: max(s.stateNeed[key].Align, b.Align, 1)}
			}
		}
	}
	spread := *p
	spread.Plans = nil
	for _, member := range p.Members() {
		clone := *member
		clone.Buffers = s.place(member)
		if member == p {
			spread = clone
		} else {
			spread.Plans = append(spread.Plans, &clone)
		}
	}
	for _, m := range req.Memories() {
		if s.whole.At(m).Size > 0 {
			s.add(m, req.Block{})
		}
		*spread.Arenas.At(m) = plan.Arena{Size: s.whole.At(m).Size, Align: s.whole.At(m).Align}
	}
	if s.err != nil {
		return nil, fmt.Errorf("guarding every buffer: %w", s.err)
	}
	return &spread, nil
}

type spreader struct {
	whole     req.Set
	stateNeed map[StateCopy]req.Block
	stateAt   map[StateCopy][]int64
	err       error
}

// add appends a guard and then a block, and returns the block's offset.
func (s *spreader) add(m req.Memory, b req.Block) (offset int64) {
	for _, part := range [...]req.Block{{Size: width, Align: 1}, b} {
		if s.err == nil {
			*s.whole.At(m), offset, s.err = s.whole.At(m).Append(part)
		}
	}
	return offset
}

func (s *spreader) place(p *plan.Plan) []plan.Buffer {
	buffers := slices.Clone(p.Buffers)
	roots := map[string][]int64{}
	for i := range buffers {
		b := &buffers[i]
		switch {
		case b.View != "" || b.Role == plan.External:
			continue
		case b.Role == plan.State:
			key := CopyOf(p, b)
			if s.stateAt[key] == nil {
				s.stateAt[key] = []int64{s.add(b.Memory, s.stateNeed[key])}
			}
			b.Offsets = s.stateAt[key]
		default:
			b.Offsets = make([]int64, p.Frames)
			for slot := range b.Offsets {
				b.Offsets[slot] = s.add(b.Memory, req.Block{Size: b.Size, Align: max(b.Align, 1)})
			}
		}
		roots[b.Name] = b.Offsets
	}
	for i := range buffers {
		if b := &buffers[i]; b.View != "" {
			b.Offsets = slices.Clone(roots[b.View])
			for slot := range b.Offsets {
				b.Offsets[slot] += b.ViewOffset
			}
		}
	}
	return buffers
}
