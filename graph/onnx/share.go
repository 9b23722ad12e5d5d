package onnx

import "slices"

// share lets tensors lie in each other's bytes where their operators allow.
func (net *network) share() {
	for _, s := range net.stages {
		if s.reshapes {
			s.becomeView()
		}
	}
	net.buffers = slices.DeleteFunc(net.buffers, func(t *tensor) bool {
		return t.writer != nil && t.writer.idle && t.parent == nil // the masks of such Dropouts
	})
	uses := net.storageUses()
	for _, s := range net.stages {
		if s.joins && joinMode != 0 {
			s.joinInPlace(uses)
		}
	}
	uses = net.storageUses()
	for _, s := range net.stages {
		s.offerInplace(uses)
	}
}

var joinMode = 1

func (s *stage) becomeView() {
	from := s.operands[0]
	if from.constant || len(s.writes) == 0 || s.outputs[0] == "" ||
		slices.ContainsFunc(s.writes[1:], func(t *tensor) bool { return t.output || len(t.readers) > 0 }) {
		return
	}
	s.idle, s.writes[0].parent = true, from.whole()
}

// whole returns the outermost tensor with exactly t's bytes.
func (t *tensor) whole() *tensor {
	if t.parent != nil && !t.piece {
		return t.parent
	}
	return t
}

// A use sums up what needs a tensor's bytes, under any shape.
type use struct {
	readers int    // stages that do work, once for each name they read it by
	last    *stage // the last of them
	kept    bool   // as an output of the graph
}

// storageUses returns the use of each tensor that is its own whole.
func (net *network) storageUses() map[*tensor]use {
	uses := make(map[*tensor]use, len(net.buffers))
	for _, t := range net.buffers {
		u := uses[t.whole()]
		u.kept = u.kept || t.output
		for _, s := range t.readers {
			if s.idle && s.reshapes {
				continue
			}
			if u.readers++; u.last == nil || s.position > u.last.position {
				u.last = s
			}
		}
		uses[t.whole()] = u
	}
	return uses
}

// replaceable returns the operands that the stage's result could be written over.
func (s *stage) replaceable() (operands []*tensor) {
	for _, t := range s.overwrites {
		if len(s.writes) == 1 && !t.constant && t.dtype.bits() == s.writes[0].dtype.bits() &&
			slices.EqualFunc(t.shape, s.writes[0].shape, dim.same) {
			operands = append(operands, t)
		}
	}
	return operands
}

// joinInPlace has the pieces of a concatenation written where they belong in
// its result, if all of them are free to move there.
func (s *stage) joinInPlace(uses map[*tensor]use) {
	if len(s.writes) != 1 || s.writes[0].dtype.bits()%8 != 0 {
		return
	}
	result := s.writes[0]
	movable := func(t *tensor) bool {
		return !t.constant && !t.input && !t.piece && !uses[t].kept && t.dtype == result.dtype
	}
	seen := map[*tensor]bool{}
	for _, t := range s.operands {
		if t = t.whole(); !movable(t) || seen[t] {
			return
		}
		seen[t] = true
	}
	s.idle = true
	offset := zero
	for _, operand := range s.operands {
		// An offer cannot name a piece, so a chain that would work in place
		// towards it is laid in the same bytes outright.
		for t := operand.whole(); t != nil; {
			t.parent, t.offset, t.piece = result, offset, true
			sources := t.writer.replaceable()
			t = nil
			for _, source := range sources {
				// The pieces of a joined source may have readers yet to come.
				source = source.whole()
				if t == nil && movable(source) && uses[source].readers == 1 && !source.writer.idle {
					t = source
				}
			}
		}
		offset = offset.add(product(operand.shape).times(result.dtype.bits() / 8))
	}
}

// offerInplace chooses the operand that is likeliest to die at the stage. The
// planner declines the offer if it does not.
func (s *stage) offerInplace(uses map[*tensor]use) {
	best := 0
	for _, t := range s.replaceable() {
		u, score := uses[t.whole()], 1
		if u.readers == 1 {
			score = 3
		} else if u.last == s {
			score = 2
		}
		if score > best && !u.kept && !t.whole().piece && !s.writes[0].piece {
			best, s.inplace = score, t
		}
	}
}
