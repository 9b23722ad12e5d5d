package pack

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// A lane is one way to improve on the standings. Lanes keep their own state and
// read nothing of each other's, so they can run side by side.
type lane interface {
	// advance works until the meter stops or the question is settled.
	advance(now standings, work *meter) finding
	// setup estimates the steps that the lane needs before it can find anything.
	// It saves them up first, so that a costly lane does not hold up a cheap one.
	setup() int64
}

// standings are what is known so far.
type standings struct {
	best     layout
	bound    int64 // proved
	goal     int64 // a height at which to stop; not below bound
	capacity int64 // unless 0, only a layout this low is of any use
}

// A finding is a lower layout, a higher bound, both or neither.
type finding struct {
	layout   layout
	bound    int64
	culprits []int32 // items that need the bound
	retire   bool    // the lane has nothing more to try
}

// with returns the standings after a finding.
func (now standings) with(f finding) standings {
	if f.layout.offsets != nil && f.layout.height < now.best.height {
		now.best = f.layout
	}
	now.bound, now.goal = max(now.bound, f.bound), max(now.goal, f.bound)
	return now
}

func (now standings) impossible() bool { return now.capacity > 0 && now.bound > now.capacity }

// settled reports whether the question asked has its answer.
func (now standings) settled() bool {
	return now.best.offsets != nil && (now.best.height <= now.goal || now.impossible())
}

func newNoise(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// The lanes run in rounds, which start short and grow. Only the longer ones are
// worth goroutines.
const (
	firstRound    = 1 << 15
	parallelRound = 1 << 21
	longestRound  = 1 << 25
)

// A runner is a lane with its share of the steps.
type runner struct {
	lane  lane
	setup int64
	work  *meter
	stop  context.CancelFunc
	found finding
	took  int64
}

// race runs the lanes until the question is settled or the budget is spent.
// All lanes of a round start from the same standings and are heard in order, up
// to the first that settles it, so the number of cores changes only the time.
func (s *solver) race(lanes []lane, b budget) {
	runners := make([]*runner, len(lanes))
	for k, l := range lanes {
		ctx, stop := context.WithCancel(s.work.ctx)
		defer stop()
		runners[k] = &runner{lane: l, setup: l.setup(), work: newMeter(ctx, 0), stop: stop}
	}
	end, patienceEnd := s.work.used+b.steps, s.work.used+b.patience
	for share := int64(firstRound); len(runners) > 0 && s.work.under(min(end, patienceEnd)); share = min(share+share/2, longestRound) {
		s.round(runners, min(share, firstRound+(min(end, patienceEnd)-s.work.used)/int64(len(runners))))
		gap := s.best.height - s.goal
		for _, r := range runners {
			s.work.used += r.took
			if s.accept(r.found); s.settled() {
				return
			}
		}
		if s.best.height-s.goal < gap-gap/16 {
			patienceEnd = s.work.used + b.patience
		}
		runners = slices.DeleteFunc(runners, func(r *runner) bool { return r.found.retire })
	}
}

func (s *solver) round(runners []*runner, share int64) {
	var next atomic.Int32
	serve := func() {
		for k := int(next.Add(1)) - 1; k < len(runners); k = int(next.Add(1)) - 1 {
			r := runners[k]
			r.found, r.took, r.work.limit, r.work.nextCheck = finding{}, 0, r.work.limit+share, 0
			if !r.work.running() || r.work.limit < r.setup {
				continue
			}
			before := r.work.used
			r.found = r.lane.advance(s.standings, r.work)
			r.took = r.work.used - before
			if s.with(r.found).settled() {
				for _, later := range runners[k+1:] {
					later.stop()
				}
			}
		}
	}
	var helpers sync.WaitGroup
	if share >= parallelRound {
		for range min(runtime.GOMAXPROCS(0), len(runners)) - 1 {
			helpers.Go(serve)
		}
	}
	serve()
	helpers.Wait()
}
