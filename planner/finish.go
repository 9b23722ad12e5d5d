package planner

import (
	"fmt"
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/arena/verify"
)

// finish writes a draft into a plan, and has the verifier prove it.
func (s *search) finish(d draft) (*plan.Plan, error) {
	p := s.write(d)
	s.priceWaits(p, d)
	if s.err == nil {
		s.err = verify.Plan(p)
	}
	if s.err != nil {
		return nil, fmt.Errorf("internal error in planning %q, please report it: %w", p.Label(), s.err)
	}
	return p, nil
}

func (s *search) write(d draft) *plan.Plan {
	p := *s.outline
	p.NoReuse = s.NoReuse
	p.OrderProved = s.orderBound != nil && *s.orderBound == d.sizes()[req.Device]
	p.Stages = make([]plan.Stage, len(d.Order))
	for position, stage := range d.Order {
		p.Stages[position] = s.outline.Stages[stage]
	}
	for _, w := range d.Waits {
		wait := plan.Wait{For: s.outline.Stages[w.For].Name, By: plan.ByStream, Back: int(w.Back), Added: w.Added}
		if w.ByHost {
			wait.By = plan.ByHost
		}
		stage := &p.Stages[d.Position[w.Stage]]
		stage.Waits = append(stage.Waits, wait)
	}
	p.Buffers = append([]plan.Buffer{}, p.Buffers...)
	for _, m := range req.Memories() {
		l, roots := d.layouts[m], s.models.At(m).Roots
		*p.Arenas.At(m) = l.Arena
		for i, chain := range l.Chains {
			offsets := l.Offsets[i]
			if len(offsets) > 1 {
				offsets = slices.Repeat(offsets, p.Frames/len(offsets))
			}
			for at, root := range chain {
				b := &p.Buffers[roots[root].Buffer]
				if b.Offsets = slices.Clone(offsets); at > 0 {
					b.InPlaceOf = p.Buffers[roots[chain[at-1]].Buffer].Name
				}
			}
		}
	}
	placeTheRest(p.Buffers)
	return &p
}

// placeTheRest places what takes no bytes of its own: empty roots and views.
func placeTheRest(buffers []plan.Buffer) {
	views := map[string][]*plan.Buffer{}
	for i := range buffers {
		if b := &buffers[i]; b.View != "" {
			views[b.View] = append(views[b.View], b)
		} else if b.Size == 0 && b.Role != plan.External {
			b.Offsets = []int64{0}
		}
	}
	for i := range buffers {
		for _, view := range views[buffers[i].Name] {
			for _, offset := range buffers[i].Offsets {
				view.Offsets = append(view.Offsets, offset+view.ViewOffset)
			}
		}
	}
}
