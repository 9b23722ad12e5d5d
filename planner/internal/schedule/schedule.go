// Package schedule turns dependencies into waits, and says what is certain to be
// done at each launch and start.
//
// A lane is a stream; lane 0 is the launching thread. A step is a stage's
// position in the launch order, less the number of stages for each frame back:
// with 5 stages, step -1 is the last launch of the previous frame. Lanes run in
// order, so one step for each lane, a [Clock], tells all that is known to be done.
package schedule

import (
	"cmp"
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
)

// HostLane is the launching thread's lane.
const HostLane = 0

// Clock holds, for each lane, the last step that is certain to be done.
type Clock []int32

// Wait holds Stage back until For, of Back frames ago, is done. Stages are
// known by their numbers, which do not change with the launch order.
type Wait struct {
	Stage, For, Back int32
	ByHost           bool
	Added            plan.Sync
}

// Lanes assigns the stages to lanes.
type Lanes struct {
	Of    []int32 // by stage
	Count int
}

// LanesOf numbers a plan's streams as they appear.
func LanesOf(p *plan.Plan) Lanes {
	index := map[string]int32{plan.HostStream: HostLane}
	of := make([]int32, len(p.Stages))
	for i := range p.Stages {
		stream := p.Stages[i].Stream
		if _, known := index[stream]; !known {
			index[stream] = int32(len(index))
		}
		of[i] = index[stream]
	}
	return Lanes{of, len(index)}
}

// Schedule is a launch order with its waits, in the steady state of many frames.
type Schedule struct {
	Lanes    Lanes
	Frames   int
	Order    []int32 // the stage at each position
	Position []int32 // of each stage
	// Waits holds, in launch order, the wanted waits that no others imply.
	Waits []Wait

	launches, starts []int32
	begin            Clock
}

// New keeps as few of the wanted waits as make all of them hold. The order must
// launch each stage after those of its own frame that it wants to wait for.
func New(lanes Lanes, frames int, order []int32, wanted ...[]Wait) *Schedule {
	cells := len(order) * lanes.Count
	s := &Schedule{Lanes: lanes, Frames: frames, Order: order, Position: make([]int32, len(order))}
	for position, stage := range order {
		s.Position[stage] = int32(position)
	}
	s.begin = slices.Repeat(Clock{s.Step(int32(len(order)-1), frames)}, lanes.Count)
	s.launches, s.starts = make([]int32, cells), slices.Repeat(s.begin, len(order))

	// The host's waits come before the stream's, and within each the latest
	// target first, since only that can imply the others.
	waits := slices.Concat(wanted...)
	slices.SortStableFunc(waits, func(a, b Wait) int {
		if a.Stage != b.Stage {
			return cmp.Compare(s.Position[a.Stage], s.Position[b.Stage])
		}
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(s.Target(b), s.Target(a)))
	})
	kept := make([]bool, len(waits))
	for back := range frames {
		s.advance(waits, kept, back)
	}
	s.Waits = waits[:0]
	for i, w := range waits {
		if kept[i] {
			s.Waits = append(s.Waits, w)
		}
	}
	return s
}

// Of returns the schedule that a verified plan states.
func Of(p *plan.Plan) *Schedule {
	number := make(map[string]int32, len(p.Stages))
	for i := range p.Stages {
		number[p.Stages[i].Name] = int32(i)
	}
	var waits []Wait
	for i := range p.Stages {
		for _, w := range p.Stages[i].Waits {
			waits = append(waits, Wait{int32(i), number[w.For], int32(w.Back), w.By == plan.ByHost, w.Added})
		}
	}
	return New(LanesOf(p), p.Frames, Listed(len(p.Stages)), waits)
}

// Listed returns the order that launches the stages by their numbers.
func Listed(stages int) []int32 {
	order := make([]int32, stages)
	for i := range order {
		order[i] = int32(i)
	}
	return order
}

func (w Wait) rank() int {
	if w.ByHost {
		return 0
	}
	return 1
}

// advance runs one more frame. That settles what is known of the frame that
// lies back frames behind, and so which waits for that frame must be kept.
func (s *Schedule) advance(waits []Wait, kept []bool, back int) {
	host, lastOn := slices.Clone(s.begin), slices.Clone(s.begin)
	if back > 0 && len(s.Order) > 0 {
		s.learn(host, s.AtLaunch(s.Order[len(s.Order)-1]), 1)
		for position, stage := range s.Order {
			lastOn[s.Lanes.Of[stage]] = s.Step(int32(position), 1)
		}
	}
	next := 0
	hold := func(c Clock, stage int32, byHost bool) {
		for ; next < len(waits) && waits[next].Stage == stage && waits[next].ByHost == byHost; next++ {
			w := waits[next]
			if int(w.Back) == back && c[s.Lanes.Of[w.For]] < s.Target(w) {
				kept[next] = true
			}
			if kept[next] {
				s.learnDone(c, s.Target(w))
			}
		}
	}
	start := make(Clock, s.Lanes.Count)
	for position, stage := range s.Order {
		host[HostLane] = int32(position - 1)
		hold(host, stage, true)
		copy(s.AtLaunch(stage), host)
		copy(start, host)
		if lane := s.Lanes.Of[stage]; lane != HostLane {
			s.learnDone(start, lastOn[lane])
			lastOn[lane] = int32(position)
		}
		hold(start, stage, false)
		copy(s.AtStart(stage), start)
	}
}

func (s *Schedule) learnDone(c Clock, step int32) {
	if step <= s.begin[0] {
		return
	}
	stage, back := s.StageAt(step)
	s.learn(c, s.AtStart(stage), back)
	c[s.Lanes.Of[stage]] = max(c[s.Lanes.Of[stage]], step)
}

func (s *Schedule) learn(c, from Clock, back int) {
	for lane, step := range from {
		c[lane] = max(c[lane], s.Step(step, back))
	}
}

// Step returns the step of a position, back frames ago.
func (s *Schedule) Step(position int32, back int) int32 { return position - int32(back*len(s.Order)) }

// StageAt is the inverse of Step.
func (s *Schedule) StageAt(step int32) (stage int32, back int) {
	if step < 0 {
		back = (len(s.Order) - 1 - int(step)) / len(s.Order)
	}
	return s.Order[s.Step(step, -back)], back
}

// Target returns the step that w waits for.
func (s *Schedule) Target(w Wait) int32 { return s.Step(s.Position[w.For], int(w.Back)) }

// AtBegin returns what is done as a frame begins: only the frames that have ended.
func (s *Schedule) AtBegin() Clock { return s.begin }

// AtLaunch returns what is done when a stage is launched.
func (s *Schedule) AtLaunch(stage int32) Clock {
	return s.launches[int(stage)*s.Lanes.Count:][:s.Lanes.Count]
}

// AtStart returns what is done when a stage starts.
func (s *Schedule) AtStart(stage int32) Clock {
	return s.starts[int(stage)*s.Lanes.Count:][:s.Lanes.Count]
}

// Holds reports whether the schedule already implies w.
func (s *Schedule) Holds(w Wait) bool {
	known := s.AtStart(w.Stage)
	if w.ByHost {
		known = s.AtLaunch(w.Stage)
	}
	return known[s.Lanes.Of[w.For]] >= s.Target(w)
}
