package pack

import "slices"

// A fact says that an item's offset is at least so much.
type fact struct {
	item    int32
	atLeast int64
}

// A block says that an item lies above one of its supports. Its facts are
// those it follows from, [because, supports), then the supports, up to end.
type block struct {
	item                   int32
	because, supports, end int32
}

// A watch is a remembered dead end, filed under one of its facts that is false.
type watch struct {
	atLeast    int64
	first, end int32 // in memory
}

// How many facts a search remembers, in all and of one dead end. More cost more
// than they save.
const (
	maxMemory  = 50_000
	maxDeadEnd = 100
)

// learning is what a search knows about its dead ends.
type learning struct {
	deadEnds int
	blamed   []bool // the items that any dead end has involved

	// The dead end at hand.
	stated []int64 // what it needs of each item's offset, or 0
	listed []int32 // the items that may have an entry in stated

	blocks      []block
	blockFacts  []fact
	climbs      []int32 // where each climb starts in climbBlocks
	climbBlocks []int32 // the blocks that each climb followed

	memory  []fact
	watches [][]watch

	// Scratch.
	marks    []int
	mark     int
	frontier []fact
}

func newLearning(items int) learning {
	return learning{blamed: make([]bool, items), stated: make([]int64, items), marks: make([]int, items)}
}

// state adds a fact to the dead end at hand.
func (s *search) state(i int32, atLeast int64) {
	s.blamed[i] = true
	if atLeast <= s.stated[i] {
		return
	}
	if s.stated[i] == 0 {
		s.listed = append(s.listed, i)
	}
	if align := s.items[i].align; align > 1 {
		atLeast = alignUp(atLeast, align) - align + 1 // the weakest way to say the same
	}
	s.stated[i] = atLeast
}

func (s *search) stateAll(facts []fact) {
	for _, f := range facts {
		s.state(f.item, f.atLeast)
	}
	s.work.spend(4 * len(facts))
}

func (s *search) dropFacts() {
	for _, i := range s.listed {
		s.stated[i] = 0
	}
	s.listed = s.listed[:0]
}

func (s *search) because(b int32) []fact {
	return s.blockFacts[s.blocks[b].because:s.blocks[b].supports]
}

// supports returns the items that block b may rest on, with the reach of each.
func (s *search) supports(b int32) []fact {
	return s.blockFacts[s.blocks[b].supports:s.blocks[b].end]
}

func (s *search) mayRestOn(b, i int32) bool {
	return slices.ContainsFunc(s.supports(b), func(f fact) bool { return f.item == i })
}

// climb lifts a blocked item to the lowest top among its supports. Where that
// support is blocked too, it looks at that one's supports instead, so that small
// items do not creep up by resting on each other in turn.
func (s *search) climb(i int32) bool {
	start := len(s.climbBlocks)
	s.mark++
	s.frontier = s.frontier[:0]
	lowest := fact{item: i}
	for s.blockOf[lowest.item] != unblocked {
		s.marks[lowest.item] = s.mark
		s.climbBlocks = append(s.climbBlocks, s.blockOf[lowest.item])
		s.frontier = append(s.frontier, s.supports(s.blockOf[lowest.item])...)
		s.work.spend(30 + 5*len(s.frontier))
		s.frontier = slices.DeleteFunc(s.frontier, func(f fact) bool { return s.marks[f.item] == s.mark })
		if len(s.frontier) == 0 { // each of these lies above another
			for _, b := range s.climbBlocks[start:] {
				s.stateAll(s.because(b))
			}
			s.climbBlocks = s.climbBlocks[:start]
			return false
		}
		lowest.atLeast = never
		for _, f := range s.frontier {
			if top := s.floor[f.item] + f.atLeast; top < lowest.atLeast {
				lowest = fact{f.item, top}
			}
		}
	}
	s.climbs = append(s.climbs, int32(start))
	s.setFloor(climbed, i, lowest.atLeast)
	return s.underCeiling(i) && s.cliquesFit(s.cliqueRange(i)) && !s.metBefore(i)
}

// explainClimb states why the last climb reached at least the given offset.
func (s *search) explainClimb(atLeast int64) {
	blocks := s.climbBlocks[s.climbs[len(s.climbs)-1]:]
	s.mark++
	for _, b := range blocks {
		s.marks[s.blocks[b].item] = s.mark
	}
	for _, b := range blocks {
		s.stateAll(s.because(b))
		for _, f := range s.supports(b) {
			if s.marks[f.item] != s.mark {
				s.state(f.item, atLeast-f.atLeast)
			}
		}
	}
}

// backUp undoes changes up to the last placement that the dead end depends on,
// and blocks that item. If there is none, the target cannot be met.
func (s *search) backUp() (int32, bool) {
	s.deadEnds++
	lifts := s.frontier[:0] // the facts that the placement made true
	defer func() { s.frontier = lifts }()
	for len(s.trail) > 0 {
		c := s.trail[len(s.trail)-1]
		needed := s.stated[c.item]
		switch {
		case c.kind == lifted && (needed > c.old || s.rules&ruleBackjump == 0):
			lifts = append(lifts, fact{c.item, max(needed, c.old+1)})
			s.stated[c.item], s.blamed[c.item] = 0, true
		case c.kind == climbed && needed > c.old:
			s.stated[c.item] = 0
			s.explainClimb(needed)
		}
		s.undo()
		if c.kind == placed && len(lifts) > 0 {
			s.block(c.item, lifts)
			return c.item, true
		}
	}
	return 0, false
}

// block records that the lifts cannot all hold, so i lies above one of their items.
func (s *search) block(i int32, lifts []fact) {
	b := block{item: i, because: int32(len(s.blockFacts))}
	for _, j := range s.listed {
		if s.stated[j] > 0 {
			s.blockFacts = append(s.blockFacts, fact{j, s.stated[j]})
			s.stated[j] = 0
		}
	}
	s.listed = s.listed[:0]
	others := s.blockFacts[b.because:]
	s.remember(lifts, others)
	s.warm(lifts, others)
	s.work.spend(200 + 15*(len(lifts)+len(others)))

	own := fact{item: i} // how high i must be for the lifts to follow
	for _, f := range lifts {
		own.atLeast = max(own.atLeast, f.atLeast-s.reach(i, f.item))
	}
	s.blockFacts = append(s.blockFacts, own)
	b.supports = int32(len(s.blockFacts))
	for _, f := range lifts {
		s.blockFacts = append(s.blockFacts, fact{f.item, s.reach(f.item, i)})
	}
	b.end = int32(len(s.blockFacts))
	s.blamed[i], s.blockOf[i] = true, int32(len(s.blocks))
	s.blocks = append(s.blocks, b)
	s.trail = append(s.trail, change{kind: blocked, item: i})
}

// remember files a dead end whose lifts have just been undone.
func (s *search) remember(lifts, others []fact) {
	if s.rules&ruleRemember == 0 || len(lifts)+len(others) > maxDeadEnd {
		return
	}
	if s.watches == nil {
		s.watches = make([][]watch, len(s.items))
	}
	if len(s.memory) > maxMemory {
		s.forget()
	}
	first := int32(len(s.memory))
	s.memory = append(append(s.memory, lifts...), others...)
	f := lifts[0]
	s.watches[f.item] = append(s.watches[f.item], watch{f.atLeast, first, int32(len(s.memory))})
}

func (s *search) forget() {
	s.memory = s.memory[:0]
	for i := range s.watches {
		s.watches[i] = s.watches[i][:0]
	}
}

// metBefore reports whether lifting i has completed a remembered dead end.
func (s *search) metBefore(i int32) bool {
	if len(s.memory) == 0 {
		return false
	}
	watches, floor := s.watches[i], s.floor
	s.work.spend(3 + len(watches))
	for k := len(watches) - 1; k >= 0; k-- {
		w := watches[k]
		if floor[i] < w.atLeast {
			continue
		}
		facts := s.memory[w.first:w.end]
		other := slices.IndexFunc(facts, func(f fact) bool { return floor[f.item] < f.atLeast })
		if other < 0 {
			s.stateAll(facts)
			s.watches[i] = watches
			return true
		}
		s.work.spend(30 + other)
		f := facts[other]
		facts[other], facts[other/2] = facts[other/2], f // likely to be false next time too
		s.watches[f.item] = append(s.watches[f.item], watch{f.atLeast, w.first, w.end})
		watches[k] = watches[len(watches)-1]
		watches = watches[:len(watches)-1]
	}
	s.watches[i] = watches
	return false
}

// culprits returns items that, taken alone, fail to fit the target just refuted.
func (s *search) culprits() (items []int32) {
	for i, blamed := range s.blamed {
		if blamed {
			items = append(items, int32(i))
		}
	}
	return items
}
