package planner_test

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/verify"
	"github.com/wsplan/wsplan/internal/ir"
	"github.com/wsplan/wsplan/planner/internal/plantest"
)

// marks holds, by root, who last wrote each byte: a stage's place in the plan counted from 1, or one of these.
type marks map[string][]int16

const (
	unwritten  = 0
	fromBefore = -1 // the caller's, or the last frame's
	zeroed     = -2
)

// valuesAreKept runs a frame twice for every setting of the switches: with nothing added, and as planned.
// Every byte that a stage touches, or that outlives the stages, must be the same in both if the first has written it.
func (o *oracle) valuesAreKept() bool {
	switches, buffers := o.switches(), buffersByName(o.Plan)
	for off := range 1 << len(switches) {
		if !o.runsKeepValues(buffers, func(s *plan.Stage) bool { return s.Optional == "" || off>>slices.Index(switches, s.Optional)&1 == 0 }) {
			return false
		}
	}
	return true
}

func (o *oracle) runsKeepValues(buffers map[string]*plan.Buffer, runs func(*plan.Stage) bool) bool {
	plain, planned := marks{}, marks{}
	for name, b := range buffers {
		planned[name] = make([]int16, b.Size)
		if b.Role != plan.Temp && b.Role != plan.Output {
			planned[name] = slices.Repeat([]int16{fromBefore}, int(b.Size))
		}
		plain[name] = slices.Clone(planned[name])
	}
	bytes := func(m marks, name string) []int16 {
		b := buffers[name]
		return m[cmp.Or(b.View, name)][b.ViewOffset:][:b.Size]
	}
	fill := func(m marks, names []string, mark int16) {
		for _, name := range names {
			copy(bytes(m, name), slices.Repeat([]int16{mark}, int(buffers[name].Size)))
		}
	}
	declared := func(names []string) (own []string) {
		for _, name := range names {
			own = append(own, cmp.Or(buffers[name].InstanceOf, name))
		}
		return own
	}
	agree := func(want, got []int16) bool {
		return slices.EqualFunc(want, got, func(w, g int16) bool { return w == unwritten || w == g })
	}
	found, markOf := map[string][][]int16{}, map[string]int16{}
	var outliving []string
	for i := range o.Stages {
		s := &o.Stages[i]
		for _, h := range s.History {
			outliving = append(outliving, h.Buffer)
		}
		if s.Added == "" {
			fill(plain, declared(s.Clears), zeroed)
		}
		fill(planned, s.Clears, zeroed)
		touched, original := slices.Concat(s.Reads, s.Writes), cmp.Or(s.Repeats, s.Name)
		switch {
		case !runs(s):
			continue
		case s.Added == plan.ForOffload:
			copy(bytes(planned, s.Copy.To), bytes(planned, s.Copy.From))
			continue
		case s.Added == "":
			for _, name := range declared(touched) {
				found[s.Name] = append(found[s.Name], slices.Clone(bytes(plain, name)))
			}
			markOf[s.Name] = int16(i + 1)
			fill(plain, declared(s.Writes), markOf[s.Name])
		}
		if !slices.EqualFunc(found[original], touched, func(want []int16, name string) bool { return agree(want, bytes(planned, name)) }) {
			return false
		}
		fill(planned, s.Writes, markOf[original])
	}
	for name, b := range buffers {
		if (b.Role != plan.Temp && b.Role != plan.Input || slices.Contains(outliving, name)) && !agree(bytes(plain, name), bytes(planned, name)) {
			return false
		}
	}
	return true
}

// rewaited gives a plan the waits that its data needs, and bytes that nothing shares, so that only its values can be wrong.
func rewaited(p *plan.Plan) *plan.Plan {
	p = plantest.Listed(ir.Decode(p).Program).Encode()
	spread(p)
	return p
}

func pickStage(p *plan.Plan, random *rand.Rand, suits func(*plan.Stage) bool) (at int, found bool) {
	for _, at := range random.Perm(len(p.Stages)) {
		if suits(&p.Stages[at]) {
			return at, true
		}
	}
	return 0, false
}

func dropAnAddedStage(p *plan.Plan, random *rand.Rand) bool {
	at, found := pickStage(p, random, func(s *plan.Stage) bool { return s.Added != "" })
	if found {
		dropStage(p, at)
	}
	return found
}

func dropStage(p *plan.Plan, at int) {
	p.Buffers = slices.DeleteFunc(p.Buffers, func(b plan.Buffer) bool { return b.WorkspaceOf == p.Stages[at].Name })
	p.Stages = slices.Delete(p.Stages, at, at+1)
}

func moveAnAddedStage(p *plan.Plan, random *rand.Rand) bool {
	at, found := pickStage(p, random, func(s *plan.Stage) bool { return s.Added != "" })
	s := p.Stages[at]
	p.Stages = slices.Delete(p.Stages, at, at+1)
	p.Stages = slices.Insert(p.Stages, min(max(at+random.IntN(9)-4, 0), len(p.Stages)), s)
	return found
}

// useAnotherResidence has one stage use, in place of one root and its views, another in the same memory.
func useAnotherResidence(p *plan.Plan, random *rand.Rand) bool {
	s := ir.Decode(p)
	stage := &s.Stages[random.IntN(len(s.Stages))]
	used := slices.Concat(stage.Reads, stage.Writes)
	if len(used) == 0 || len(stage.History) > 0 {
		return false
	}
	old := s.Buffers[used[random.IntN(len(used))]].Root
	for _, other := range random.Perm(len(s.Buffers)) {
		if root := ir.BufferID(other); root != old && s.Declared(root) == s.Declared(old) && s.Buffers[root].Memory == s.Buffers[old].Memory {
			stage.RenameBuffers(func(b ir.BufferID) ir.BufferID {
				for twin := range ir.BufferID(len(s.Buffers)) {
					if s.Buffers[b].Root == old && s.Buffers[twin].Root == root && s.Declared(twin) == s.Declared(b) {
						return twin
					}
				}
				return b
			})
			*p = *s.Encode()
			return true
		}
	}
	return false
}

// updateWhatIsRead has one of the pipeline's stages write a buffer that it reads.
func updateWhatIsRead(p *plan.Plan, random *rand.Rand) bool {
	at, found := pickStage(p, random, func(s *plan.Stage) bool { return s.Added == "" && s.Copy == nil && !s.Recompute && len(s.Reads) > 0 })
	if s := &p.Stages[at]; found {
		s.Writes = append(slices.Clone(s.Writes), s.Reads[random.IntN(len(s.Reads))])
	}
	return found
}

func switchACopy(p *plan.Plan, random *rand.Rand) bool {
	at, found := pickStage(p, random, func(s *plan.Stage) bool { return s.Added == plan.ForOffload })
	p.Stages[at].Optional = "x"
	return found
}

// The verifier follows whole roots, so it may refuse what the model, which follows bytes, allows. It must never do the reverse.
func TestTheVerifierAcceptsOnlyResidencesThatKeepEveryValue(t *testing.T) {
	t.Parallel()
	mutations := []mutation{dropAnAddedStage, moveAnAddedStage, useAnotherResidence, updateWhatIsRead, switchACopy}
	verdicts := make([]struct{ safe, unsafe, cautious uint64 }, len(mutations))
	for seed := range *seeds / 8 {
		declared := ir.Of(mustGraph(t, plantest.RandomOffers(seed, 8)))
		taken, random := plantest.TakeOffers(declared, seed), rand.New(rand.NewPCG(seed, 2))
		if got, want := ir.NewSolution(taken.AsDeclared()).Encode(), ir.NewSolution(declared).Encode(); got.Fingerprint() != want.Fingerprint() {
			t.Fatalf("seed %d: without what was added, the program is\n%s\nnot\n%s", seed, got.Bytes(), want.Bytes())
		}
		p := rewaited(ir.NewSolution(taken).Encode())
		merged, err := plan.Merge(p)
		if err = errors.Join(err, verify.Plan(p), verify.Plan(merged)); err != nil || !newOracle(p).safe() {
			t.Fatalf("seed %d: the plan breaks the model, or the verifier says %v\n%s", seed, err, p.Bytes())
		}
		for round := range 3 * len(mutations) {
			kind, mutant := round%len(mutations), clonePlan(p)
			if !mutations[kind](mutant, random) {
				continue
			}
			mutant = rewaited(mutant)
			switch kept, err := (&oracle{Plan: mutant}).valuesAreKept(), verify.Plan(mutant); {
			case err == nil && !kept:
				t.Fatalf("seed %d: mutation %d loses a value, but the verifier accepts it\n%s", seed, kind, mutant.Bytes())
			case err == nil:
				p = mutant
				verdicts[kind].safe++
			case kept:
				verdicts[kind].cautious++
			default:
				verdicts[kind].unsafe++
			}
		}
	}
	t.Logf("%+v", verdicts)
	for _, v := range verdicts {
		if min(v.safe, v.unsafe) < *seeds/200 {
			t.Fatalf("too one-sided a sample: %+v", verdicts)
		}
	}
}

// tightestPlan takes every offer that helps, since no plan meets its budget.
func tightestPlan(t *testing.T, seed uint64) *plan.Plan {
	spec := plantest.RandomOffers(seed, 12)
	spec.Budget.Device = new(int64(1))
	return mustPlan(t, spec, quick)
}

func TestTheVerifierAgreesWithTheSafetyModelOnPlansThatTakeOffers(t *testing.T) {
	t.Parallel()
	checkAgreement(t, *seeds/32, []mutation{moveARoot, weakenAWait, replaceAWait}, func(seed uint64) *plan.Plan { return tightestPlan(t, seed) })
}

func TestNoStageThatThePlannerAddsCanBeDropped(t *testing.T) {
	t.Parallel()
	var dropped uint64
	for seed := range *seeds / 32 {
		p := tightestPlan(t, seed)
		for at, s := range p.Stages {
			if s.Added == "" {
				continue
			}
			mutant := clonePlan(p)
			dropStage(mutant, at)
			dropped++
			if !isUnsafe(rewaited(mutant)) {
				t.Fatalf("seed %d: the verifier does not miss %s\n%s", seed, s.Name, p.Bytes())
			}
		}
	}
	if dropped < *seeds/100 {
		t.Errorf("only %d stages were dropped", dropped)
	}
}
