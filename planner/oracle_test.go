package planner_test

import (
	"cmp"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/arena/verify"
)

// oracle is the safety model taken literally: every moment of many frames, and
// every pair of uses. It is too slow for use, and too plain to be wrong.
type oracle struct {
	*plan.Plan
	earlier []*big.Int // for each moment, those certain not to come after it
	uses    map[string][][]interval
}

type interval struct{ from, to int }

func (o *oracle) moment(after ...int) int {
	set := new(big.Int).SetBit(new(big.Int), len(o.earlier), 1)
	for _, m := range after {
		set.Or(set, o.earlier[m])
	}
	o.earlier = append(o.earlier, set)
	return len(o.earlier) - 1
}

func newOracle(p *plan.Plan) *oracle {
	o, frames := &oracle{Plan: p, uses: map[string][][]interval{}}, 2*p.Frames+1
	buffers := map[string]plan.Buffer{}
	for _, b := range p.Buffers {
		buffers[b.Name], o.uses[b.Name] = b, make([][]interval, frames)
	}
	cpu, lastOn := o.moment(), map[string]int{}
	var ends []int
	var dones []map[string]int
	for frame := range frames {
		use := func(b plan.Buffer, from, to int) {
			uses := o.uses[cmp.Or(b.View, b.Name)]
			uses[frame] = append(uses[frame], interval{from, to})
		}
		// The caller may start to fill the inputs as soon as the frame is allowed to begin.
		allowed := o.moment(ends[max(frame-p.Frames, 0):max(frame-p.Frames+1, 0)]...)
		begin, all := o.moment(cpu, allowed), []int{}
		cpu, dones = o.moment(begin), append(dones, map[string]int{})
		for _, s := range p.Stages {
			waits := map[plan.Waiter][]int{}
			for _, w := range s.Waits {
				if w.Back <= frame {
					waits[w.By] = append(waits[w.By], dones[frame-w.Back][w.For])
				}
			}
			launch := o.moment(append(waits[plan.ByHost], cpu)...)
			start := o.moment(append(waits[plan.ByStream], launch, lastOn[s.Stream])...)
			done := o.moment(start)
			if cpu = launch; s.Stream == plan.HostStream {
				cpu = done
			}
			lastOn[s.Stream], dones[frame][s.Name], all = done, done, append(all, done)
			for _, name := range slices.Concat(s.Reads, s.Writes, s.Clears) {
				if b := buffers[name]; b.Memory == req.Host {
					use(b, launch, done)
				} else {
					use(b, start, done)
				}
			}
			for m, span := range [...]interval{req.Device: {start, done}, req.Pinned: {launch, done}, req.Host: {launch, cpu}} {
				if b, has := buffers[plan.WorkspaceName(s.Name, req.Memory(m))]; has {
					use(b, span.from, span.to)
				}
			}
		}
		end := o.moment(all...)
		ends = append(ends, end)
		for _, b := range p.Buffers {
			switch b.Role {
			case plan.Input:
				use(b, allowed, begin)
			case plan.Output:
				use(b, end, end)
			}
		}
	}
	return o
}

func (o *oracle) before(first, second []interval) bool {
	for _, a := range first {
		for _, b := range second {
			if a.to == b.from || o.earlier[b.from].Bit(a.to) == 0 {
				return false
			}
		}
	}
	return true
}

// mayShare leaves in-place claims to the verifier's own tests.
func (o *oracle) mayShare(a, b *plan.Buffer, frameA, frameB int) bool {
	if a.Role == plan.State || b.Role == plan.State {
		return a == b
	}
	x, y := o.uses[a.Name][frameA], o.uses[b.Name][frameB]
	return a == b && frameA == frameB || o.before(x, y) || o.before(y, x)
}

func (o *oracle) safe() bool {
	roots := placedRoots(o.Plan)
	for i, a := range roots {
		for _, b := range roots[i:] {
			for frameA := range o.uses[a.Name] {
				for frameB := range o.uses[b.Name] {
					x, y := a.Offsets[frameA%len(a.Offsets)], b.Offsets[frameB%len(b.Offsets)]
					if a.Memory == b.Memory && x < y+occupied(b) && y < x+occupied(a) && !o.mayShare(a, b, frameA, frameB) {
						return false
					}
				}
			}
		}
	}
	return true
}

func occupied(b *plan.Buffer) int64 { return (b.Size + b.Align - 1) / b.Align * b.Align }

func placedRoots(p *plan.Plan) (roots []*plan.Buffer) {
	for i := range p.Buffers {
		if b := &p.Buffers[i]; b.View == "" && b.Size > 0 && b.Role != plan.External {
			roots = append(roots, b)
		}
	}
	return roots
}

func move(p *plan.Plan, root *plan.Buffer, offsets []int64) {
	root.Offsets = offsets
	for i := range p.Buffers {
		if view := &p.Buffers[i]; view.View == root.Name {
			view.Offsets = nil
			for _, offset := range offsets {
				view.Offsets = append(view.Offsets, offset+view.ViewOffset)
			}
		}
	}
}

func TestTheVerifierAgreesWithTheSafetyModel(t *testing.T) {
	t.Parallel()
	verdicts := map[bool]int{}
	for seed := range *seeds / 4 {
		spec, random := randomSpec(t, seed), rand.New(rand.NewPCG(seed, 2))
		for i := range spec.Stages {
			spec.Stages[i].InPlace = nil
		}
		p := mustPlan(t, spec, quick)
		o, roots := newOracle(p), placedRoots(p)
		if !o.safe() {
			t.Fatalf("seed %d: the planner's own plan breaks the model\n%s", seed, p.Bytes())
		}
		for range min(len(roots), 12) {
			root := roots[random.IntN(len(roots))]
			home, offsets := root.Offsets, make([]int64, 1)
			if root.Role != plan.State && random.IntN(2) == 0 {
				offsets = make([]int64, p.Frames)
			}
			for slot := range offsets {
				offsets[slot] = random.Int64N(p.Arenas.At(root.Memory).Size-occupied(root)+1) / root.Align * root.Align
			}
			move(p, root, offsets)
			safe, err := o.safe(), verify.Plan(p)
			if safe != (err == nil) {
				t.Fatalf("seed %d: with %s moved, safe is %v, but the verifier says %v\n%s", seed, root.Name, safe, err, p.Bytes())
			}
			if !slices.Equal(home, offsets) {
				verdicts[safe]++
			}
			if !safe {
				move(p, root, home)
			}
		}
	}
	if min(verdicts[true], verdicts[false]) < 200 {
		t.Errorf("too one-sided a sample: %v", verdicts)
	}
}

// With one frame and one alignment, the bound is the heaviest set of buffers of which no two may share bytes.
func TestTheBoundIsTheHeaviestSetThatCannotShare(t *testing.T) {
	t.Parallel()
	for seed := range *seeds / 8 {
		spec := randomSpec(t, 4*seed)
		for i := range spec.Stages {
			spec.Stages[i].InPlace = nil
		}
		p := mustPlan(t, spec, quick)
		o := newOracle(p)
		var heaviest func(candidates []*plan.Buffer) int64
		heaviest = func(candidates []*plan.Buffer) (most int64) {
			for i, a := range candidates {
				rest := slices.DeleteFunc(slices.Clone(candidates[i+1:]), func(b *plan.Buffer) bool { return o.mayShare(a, b, 0, 0) })
				most = max(most, occupied(a)+heaviest(rest))
			}
			return most
		}
		for _, m := range req.Memories() {
			roots := slices.DeleteFunc(placedRoots(p), func(b *plan.Buffer) bool { return b.Memory != m })
			if len(roots) == 0 || len(roots) > 14 {
				continue
			}
			a := p.Arenas.At(m)
			// Only the packer's proof, which comes with a layout, may raise it.
			if want := (heaviest(roots) + a.Align - 1) / a.Align * a.Align; a.LowerBound < want || a.LowerBound > want && fitsBelow(o, roots, a.LowerBound-a.Align) {
				t.Fatalf("seed %d: the %s bound is %d; the heaviest set is %d\n%s", seed, m, a.LowerBound, want, p.Bytes())
			}
		}
	}
}

// fitsBelow drops the roots in every order, each to the lowest offset that is above those it may not share with.
func fitsBelow(o *oracle, roots []*plan.Buffer, limit int64) bool {
	tops := map[*plan.Buffer]int64{}
	var place func(floor int64) bool
	place = func(floor int64) bool {
		for _, b := range roots {
			if tops[b] > 0 {
				continue
			}
			var offset int64
			for other, top := range tops {
				if !o.mayShare(b, other, 0, 0) {
					offset = max(offset, (top+b.Align-1)/b.Align*b.Align)
				}
			}
			if offset+occupied(b) > limit {
				return false
			}
			if tops[b] = offset + occupied(b); offset >= floor && place(offset) {
				return true
			}
			delete(tops, b)
		}
		return len(tops) == len(roots)
	}
	return place(0)
}
