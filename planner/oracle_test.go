package planner_test

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
)

// oracle is the safety model taken literally: every moment of many frames, and
// every pair of uses. It is too slow for use, and too plain to be wrong.
type oracle struct {
	*plan.Plan
	earlier []*big.Int            // for each moment, those certain not to come after it
	uses    map[instance][]use    // in launch order
	runs    []map[string]interval // by frame and stage, from its start until it is done
	depth   int                   // of the deepest history
}

// instance is one frame's copy of a root. Frames below 0 are those that history reads as zeros.
type instance struct {
	root  string
	frame int
}

type interval struct{ from, to int }

// use is a stage's use of a buffer or view, or the caller's, whose stage is "".
type use struct {
	interval
	stage, verb string
	named       *plan.Buffer
	back        int // how many frames later than the instance's the stage runs
}

func (o *oracle) moment(after ...int) int {
	set := new(big.Int).SetBit(new(big.Int), len(o.earlier), 1)
	for _, m := range after {
		set.Or(set, o.earlier[m])
	}
	o.earlier = append(o.earlier, set)
	return len(o.earlier) - 1
}

// framesToRun is enough for any two roots to meet in every way that they ever do.
func (o *oracle) framesToRun() int {
	periods := map[int]bool{o.Frames: true}
	for _, b := range o.Buffers {
		periods[max(len(b.Offsets), 1)] = true
	}
	longest := 0
	for a := range periods {
		for b := range periods {
			common := a
			for common%b != 0 {
				common += a
			}
			longest = max(longest, common)
		}
	}
	return longest + o.Frames + o.depth + 1
}

func newOracle(p *plan.Plan) *oracle {
	o, buffers := &oracle{Plan: p, uses: map[instance][]use{}, depth: depth(p)}, buffersByName(p)
	add := func(frame int, u use) {
		of := instance{cmp.Or(u.named.View, u.named.Name), frame - u.back}
		o.uses[of] = append(o.uses[of], u)
	}
	opened := o.moment()
	allowed := o.moment(opened)
	for _, s := range p.Stages {
		for _, h := range s.History {
			for back := 1; back <= h.Back; back++ {
				add(-back, use{interval{opened, allowed}, "", "clears", buffers[h.Buffer], 0})
			}
		}
	}
	cpu, lastOn := allowed, map[string]int{}
	var ends []int
	for frame := range o.framesToRun() {
		// The caller may start to fill the inputs as soon as the frame is allowed to begin.
		allowed = o.moment(allowed)
		if frame >= p.Frames {
			allowed = o.moment(allowed, ends[frame-p.Frames])
		}
		begin, all := o.moment(cpu, allowed), []int{}
		cpu, o.runs = o.moment(begin), append(o.runs, map[string]interval{})
		for _, b := range buffers {
			if b.Role == plan.Input {
				add(frame, use{interval{allowed, begin}, "", "writes", b, 0})
			}
		}
		for _, s := range p.Stages {
			waits := map[plan.Waiter][]int{}
			for _, w := range s.Waits {
				if w.Back <= frame {
					waits[w.By] = append(waits[w.By], o.runs[frame-w.Back][w.For].to)
				}
			}
			launch := o.moment(append(waits[plan.ByHost], cpu)...)
			start := o.moment(append(waits[plan.ByStream], launch, lastOn[s.Stream])...)
			cpu = o.moment(launch) // the call returns, which may be after its work has started
			done := o.moment(start, cpu)
			if s.Stream == plan.HostStream {
				cpu = done
			}
			run := interval{start, done}
			lastOn[s.Stream], o.runs[frame][s.Name], all = done, run, append(all, done)
			data := [...]interval{req.Device: run, req.Pinned: run, req.Host: {launch, done}}
			scratch := [...]interval{req.Device: run, req.Pinned: {launch, done}, req.Host: {launch, cpu}}
			if slices.Contains(p.Workers, s.Stream) {
				data, scratch = [...]interval{run, run, run}, [...]interval{run, run, run}
			}
			for i, names := range [][]string{s.Clears, s.Reads, s.Writes} {
				for _, name := range names {
					add(frame, use{data[buffers[name].Memory], s.Name, []string{"clears", "reads", "writes"}[i], buffers[name], 0})
				}
			}
			for _, h := range s.History {
				add(frame, use{data[buffers[h.Buffer].Memory], s.Name, "reads", buffers[h.Buffer], h.Back})
			}
			for m, when := range scratch {
				if b, has := buffers[plan.WorkspaceName(s.Name, req.Memory(m))]; has {
					add(frame, use{when, s.Name, "writes", b, 0})
				}
			}
		}
		end := o.moment(all...)
		ends = append(ends, end)
		for _, b := range buffers {
			if b.Role == plan.Output {
				add(frame, use{interval{end, end}, "", "reads", b, 0})
			}
		}
	}
	return o
}

func (o *oracle) precedes(a, b interval) bool {
	return a.to != b.from && o.earlier[b.from].Bit(a.to) == 1
}

func (o *oracle) before(first, second []use) bool {
	for _, a := range first {
		for _, b := range second {
			if !o.precedes(a.interval, b.interval) {
				return false
			}
		}
	}
	return true
}

func (o *oracle) mayShare(a, b *plan.Buffer, frameA, frameB int) bool {
	if a.Role == plan.State || b.Role == plan.State {
		return a == b
	}
	x, y := o.uses[instance{a.Name, frameA}], o.uses[instance{b.Name, frameB}]
	return frameA == frameB && (a == b || a.InPlaceOf == b.Name || b.InPlaceOf == a.Name) || o.before(x, y) || o.before(y, x)
}

func (o *oracle) safe() bool {
	return o.threadsKeepOffTheDevice() && o.dataIsOrdered() && o.dataIsWritten() && o.offersHold() && o.bytesAreShared() &&
		(!slices.ContainsFunc(o.Buffers, func(b plan.Buffer) bool { return b.InstanceOf != "" }) || o.valuesAreKept())
}

func (o *oracle) stage(name string) *plan.Stage {
	return &o.Stages[slices.IndexFunc(o.Stages, func(s plan.Stage) bool { return s.Name == name })]
}

func (o *oracle) threadsKeepOffTheDevice() bool {
	for _, b := range o.Buffers {
		for _, u := range o.uses[instance{b.Name, 0}] {
			if u.stage != "" && b.Memory == req.Device && slices.Contains(append([]string{plan.HostStream}, o.Workers...), o.stage(u.stage).Stream) {
				return false
			}
		}
	}
	return true
}

func (o *oracle) bytesAreShared() bool {
	roots := placedRoots(o.Plan)
	offset := func(b *plan.Buffer, frame int) int64 { return b.Offsets[(frame+o.depth*len(b.Offsets))%len(b.Offsets)] }
	// Frames that are further apart than this have an ended frame between their lives.
	reach := 2*o.Frames + o.depth
	for i, a := range roots {
		for _, b := range roots[i:] {
			if a.Memory != b.Memory && !o.Unified || slices.Min(a.Offsets) >= slices.Max(b.Offsets)+occupied(b) || slices.Min(b.Offsets) >= slices.Max(a.Offsets)+occupied(a) {
				continue
			}
			for frameA := -o.depth; frameA < len(o.runs); frameA++ {
				for frameB := max(frameA-reach, -o.depth); frameB < min(frameA+reach+1, len(o.runs)); frameB++ {
					if x, y := offset(a, frameA), offset(b, frameB); x < y+occupied(b) && y < x+occupied(a) && !o.mayShare(a, b, frameA, frameB) {
						return false
					}
				}
			}
		}
	}
	return true
}

// dataIsOrdered holds every After, and every two uses of the same bytes of which one is no read, to the launch order.
func (o *oracle) dataIsOrdered() bool {
	for _, s := range o.Stages {
		if slices.ContainsFunc(s.After, func(first string) bool { return !o.precedes(o.runs[0][first], o.runs[0][s.Name]) }) {
			return false
		}
	}
	for _, root := range o.Buffers {
		for frame := range min(len(o.runs), 2*o.Frames+1) {
			uses := o.uses[instance{root.Name, frame}]
			var handedOn []use
			// Only frames that are less than a pool's slots apart are promised different surfaces.
			for earlier := frame - max(root.Slots, 1); earlier >= 0 && (root.Role == plan.State || root.Role == plan.External); earlier-- {
				handedOn = append(handedOn, o.uses[instance{root.Name, earlier}]...)
			}
			for i, b := range uses {
				earlier := slices.DeleteFunc(slices.Clone(uses[:i]), func(a use) bool { return a.stage == b.stage && a.back == b.back })
				for _, a := range append(earlier, handedOn...) {
					x, y := a.named, b.named
					overlap := root.Size == 0 || max(x.ViewOffset, y.ViewOffset) < min(x.ViewOffset+x.Size, y.ViewOffset+y.Size)
					if overlap && (a.verb != "reads" || b.verb != "reads") && !o.precedes(a.interval, b.interval) {
						return false
					}
				}
			}
		}
	}
	return true
}

func (o *oracle) switches() (names []string) {
	for _, s := range o.Stages {
		if s.Optional != "" && !slices.Contains(names, s.Optional) {
			names = append(names, s.Optional)
		}
	}
	return names
}

// dataIsWritten runs a frame with every setting of the switches. No read that happens may miss
// a byte that it would have had with all of them on, and a later frame's read may miss none at all.
func (o *oracle) dataIsWritten() bool {
	switches := o.switches()
	for _, root := range o.Buffers {
		if root.Role != plan.Temp && root.Role != plan.Output {
			continue
		}
		for off := range 1 << len(switches) {
			written, ifAllRan := new(big.Int), new(big.Int) // a bit for each byte
			for _, u := range o.uses[instance{root.Name, 0}] {
				bytes := big.NewInt(1)
				bytes.Lsh(bytes, uint(u.named.Size)).Sub(bytes, big.NewInt(1)).Lsh(bytes, uint(u.named.ViewOffset))
				skipped := u.stage != "" && o.stage(u.stage).Optional != "" && off>>slices.Index(switches, o.stage(u.stage).Optional)&1 == 1
				if u.verb != "reads" {
					ifAllRan.Or(ifAllRan, bytes)
					if !skipped || u.verb == "clears" {
						written.Or(written, bytes)
					}
					continue
				}
				missing := bytes.AndNot(bytes, written)
				if u.back > 0 && missing.Sign() != 0 || !skipped && missing.And(missing, ifAllRan).Sign() != 0 {
					return false
				}
			}
		}
	}
	return true
}

// offersHold checks each root that is in place of another by the rules of the pipeline reference.
func (o *oracle) offersHold() bool {
	for _, out := range o.Buffers {
		if out.InPlaceOf == "" {
			continue
		}
		in := o.Buffers[slices.IndexFunc(o.Buffers, func(b plan.Buffer) bool { return b.Name == out.InPlaceOf })]
		writes, reads := o.uses[instance{out.Name, 0}], o.uses[instance{in.Name, 0}]
		writes = slices.DeleteFunc(slices.Clone(writes), func(u use) bool { return u.back > 0 })
		stage := o.Stages[max(slices.IndexFunc(o.Stages, func(s plan.Stage) bool { return s.Name == writes[0].stage }), 0)]
		others := func(uses []use) []use {
			return slices.DeleteFunc(slices.Clone(uses), func(u use) bool { return u.stage == stage.Name })
		}
		last := reads[len(reads)-1]
		switch {
		case !slices.Equal(in.Offsets, out.Offsets), in.Role != plan.Temp && in.Role != plan.Input, out.Role != plan.Temp && out.Role != plan.Output:
		case len(others(reads)) != len(reads)-1, len(others(writes)) != len(writes)-1, last.verb != "reads", last.back > 0, writes[0].verb != "writes":
		case !slices.Contains(stage.InPlace, plan.Offer{Out: writes[0].named.Name, In: last.named.Name}):
		case o.before(others(reads), writes[:1]):
			continue
		}
		return false
	}
	return true
}

func occupied(b *plan.Buffer) int64 { return (b.Size + b.Align - 1) / b.Align * b.Align }

func buffersByName(p *plan.Plan) map[string]*plan.Buffer {
	buffers := map[string]*plan.Buffer{}
	for i := range p.Buffers {
		buffers[p.Buffers[i].Name] = &p.Buffers[i]
	}
	return buffers
}

func placedRoots(p *plan.Plan) (roots []*plan.Buffer) {
	for i := range p.Buffers {
		if b := &p.Buffers[i]; b.View == "" && b.Size > 0 && b.Role != plan.External {
			roots = append(roots, b)
		}
	}
	return roots
}
