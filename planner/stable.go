package planner

import (
	"math"
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/arena/verify"
	"github.com/wsplan/wsplan/planner/internal/layout"
	"github.com/wsplan/wsplan/planner/internal/liveness"
)

// keep returns the draft most like the previous plan that is within 1% of the fresh one.
func (s *search) keep(previous *plan.Plan, fresh draft) draft {
	// Another sync asks for another trade, which the old offsets would not make.
	if previous.Sync != s.outline.Sync || verify.Plan(previous) != nil {
		return fresh
	}
	drafts := []draft{fresh}
	if s.outline.Order == plan.Auto {
		if order := s.orderLike(previous); !slices.Equal(order, fresh.Order) {
			drafts = []draft{s.settle(order), fresh}
		}
	}
	homes, limits := s.homes(previous), s.limits(fresh.sizes())
	for _, d := range drafts {
		if len(added(d.Schedule, plan.SyncBudget)) > len(added(fresh.Schedule, plan.SyncBudget)) {
			continue
		}
		unmoved := s.unmoved(d, homes, limits)
		fits := true
		for _, m := range req.Memories() {
			if unmoved != nil {
				d.layouts[m] = unmoved.layouts[m]
			} else if kept, found := layout.Keep(s.lives(m, d.Schedule), homes[m], limits[m], d.layouts[m].Arena.LowerBound); found {
				d.layouts[m] = kept
			}
			fits = fits && d.sizes()[m] <= limits[m]
		}
		if fits {
			return d
		}
	}
	return fresh
}

// limits adds 1% to each arena, as far as the budget leaves room.
func (s *search) limits(fresh sizes) sizes {
	if s.excess(fresh) > 0 {
		return fresh
	}
	limits, budget := fresh, s.outline.Budget
	total := fresh.total() + s.models.Device.External + s.models.Pinned.External + s.models.Host.External
	for _, m := range req.Memories() {
		room := fresh[m] / 100
		if limit := budget.Of(m); limit != nil {
			room = min(room, *limit-s.models.At(m).External-fresh[m])
		}
		if budget.Total != nil {
			room = min(room, *budget.Total-total)
		}
		room = min(room, math.MaxInt64-total)
		limits[m], total = fresh[m]+room, total+room
	}
	return limits
}

// orderLike launches the stages as the previous plan does, as far as their
// dependencies allow. A new stage follows the one that is listed above it.
func (s *search) orderLike(previous *plan.Plan) (order []int32) {
	was := make(map[string]int, len(previous.Stages))
	for i, stage := range previous.Stages {
		was[stage.Name] = i + 1
	}
	wishes := make([][]int32, len(previous.Stages)+1)
	place := 0
	for stage := range s.outline.Stages {
		if old, known := was[s.outline.Stages[stage].Name]; known {
			place = old
		}
		wishes[place] = append(wishes[place], int32(stage))
	}
	// Each stage is launched at its turn, just after whatever it still lacks.
	before, launched := s.predecessors(), make([]bool, len(s.outline.Stages))
	for _, wish := range slices.Concat(wishes...) {
		for path := []int32{wish}; !launched[wish]; {
			switch stage := path[len(path)-1]; {
			case launched[stage]:
				path = path[:len(path)-1]
			case len(before[stage]) > 0:
				path, before[stage] = append(path, before[stage][0]), before[stage][1:]
			default:
				order, launched[stage] = append(order, stage), true
			}
		}
	}
	return order
}

// homes finds each root's place in the previous plan.
func (s *search) homes(previous *plan.Plan) (homes [3][]layout.Home) {
	models := liveness.Models(previous)
	for _, m := range req.Memories() {
		old := map[string]*liveness.Root{}
		for i, root := range models.At(m).Roots {
			old[previous.Buffers[root.Buffer].Name] = &models.At(m).Roots[i]
		}
		for _, root := range s.models.At(m).Roots {
			var home layout.Home
			if was := old[s.outline.Buffers[root.Buffer].Name]; was != nil {
				b := &previous.Buffers[was.Buffer]
				sameUsers := slices.EqualFunc(was.Users, root.Users, func(a, b int32) bool { return previous.Stages[a].Name == s.outline.Stages[b].Name })
				home = layout.Home{Offsets: b.Offsets, InPlace: b.InPlaceOf != "", Changed: was.Size != root.Size || !sameUsers}
			}
			homes[m] = append(homes[m], home)
		}
	}
	return homes
}

// unmoved returns the draft with every root at its home, if that is safe and
// within the limits. It serves plans of any size, and whoever laid them out.
func (s *search) unmoved(d draft, homes [3][]layout.Home, limits sizes) *draft {
	for _, m := range req.Memories() {
		l, found := layout.Unmoved(s.lives(m, d.Schedule), homes[m], limits[m], d.layouts[m].Arena.LowerBound)
		if !found {
			return nil
		}
		d.layouts[m] = l
	}
	if verify.Plan(s.write(d)) != nil {
		return nil
	}
	return &d
}
