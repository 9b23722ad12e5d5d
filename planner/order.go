package planner

import (
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/planner/internal/liveness"
	"github.com/wsplan/wsplan/planner/internal/order"
	"github.com/wsplan/wsplan/planner/internal/schedule"
	"github.com/wsplan/wsplan/planner/pack"
)

// orders returns the launch orders worth laying out, the listed one first.
func (s *search) orders() [][]int32 {
	listed := schedule.Listed(len(s.outline.Stages))
	if s.outline.Order != plan.Auto {
		return [][]int32{listed}
	}
	problem := s.orderProblem()
	effort := slices.Index([]pack.Effort{pack.Quick, pack.Normal, pack.Thorough}, s.Effort)
	serial := order.Search(s.ctx, problem, effort)
	if serial.Proved {
		// Overlap between streams or frames can only add to the peak of stages run one by one.
		s.orderBound = new(liveness.RoundUp(serial.Peaks[req.Device], s.models.Device.Align))
	}
	orders := [][]int32{listed, serial.Order}
	if s.overlaps() {
		orders = append(orders, s.newShuffler(problem.Preds).best(orders))
	}
	var distinct [][]int32
	for _, candidate := range orders {
		if !slices.ContainsFunc(distinct, func(seen []int32) bool { return slices.Equal(seen, candidate) }) {
			distinct = append(distinct, candidate)
		}
	}
	return distinct
}

// overlaps reports whether an arena can differ from the peak of stages run one by one.
func (s *search) overlaps() bool {
	return s.lanes.Count > 2 || s.outline.Frames > 1 || len(s.models.Pinned.Roots)+len(s.models.Host.Roots) > 0
}

func (s *search) predecessors() [][]int32 {
	before := make([][]int32, len(s.outline.Stages))
	for _, need := range s.needs {
		if need.Back == 0 {
			before[need.Stage] = append(before[need.Stage], need.For)
		}
	}
	return before
}

func (s *search) orderProblem() order.Problem {
	p := order.Problem{Preds: s.predecessors()}
	for _, m := range req.Memories() {
		model, first := s.models.At(m), int32(len(p.Blocks))
		for _, root := range model.Roots {
			p.Blocks = append(p.Blocks, order.Block{
				Size: root.Size, Rank: int(m), Users: root.Users, FromStart: root.State || root.FromBegin, ToEnd: root.State || root.ToEnd,
			})
		}
		for _, o := range model.PossibleOffers() {
			p.Handoffs = append(p.Handoffs, order.Handoff{Stage: o.Stage, In: first + o.InRoot, Out: first + o.OutRoot})
		}
	}
	return p
}

// choose settles each order that could be the best, and returns the best. Of
// equals it takes the earliest, so that stages move only for a gain.
func (s *search) choose(orders [][]int32) draft {
	if len(orders) == 1 {
		return s.settle(orders[0])
	}
	var best draft
	var bestRank []int64
	// The later orders are likelier to win, and so to spare the others' layouts.
	for _, candidate := range slices.Backward(orders) {
		if best.Schedule != nil && s.outline.Sync != plan.SyncBudget && bestRank[0] == 0 && !s.hasReadyWaits() &&
			s.lives(req.Device, s.schedule(candidate)).Bound() > best.sizes()[req.Device] {
			continue
		}
		d := s.settle(candidate)
		arenas := d.sizes()
		rank := append([]int64{s.excess(arenas), int64(len(added(d.Schedule, plan.SyncBudget)))}, arenas[:]...)
		if best.Schedule == nil || slices.Compare(rank, bestRank) <= 0 {
			best, bestRank = d, rank
		}
	}
	return best
}
