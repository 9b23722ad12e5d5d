package pack

import (
	"math"
	"math/bits"
)

const (
	groupSize   = 32  // items that share an entry of groupLow
	shortestRun = 100 // dead ends between restarts
	heatSpan    = 100 // dead ends after which heat counts for about a third
)

// choosing is how a search picks among the items with the lowest floor. None
// of it bears on what the search can prove.
type choosing struct {
	groupLow []int64 // at most the lowest open floor in each group of items

	// Heat says how often an item or clique was in a recent dead end. Rather than
	// all of it fading, the unit grows.
	itemHeat, cliqueHeat []int64
	heatUnit             int64

	restarts, nextRestart int
	style                 style
	rank                  []int32

	// Scratch.
	lowest []int32
	count  []int32
}

// A style is a way to choose. No one is best, so restarts take turns with them.
type style struct {
	byClique bool // first pick the clique with the fewest candidates for its heat
	byHeat   bool // prefer hot items to well-ranked ones
}

var (
	styles         = [...]style{{true, false}, {true, true}, {false, true}, {true, true}}
	searchRankings = [...]ranking{byDuration, byArea, byFullest}
)

func newChoosing(g *graph) choosing {
	n := len(g.items)
	return choosing{
		groupLow: make([]int64, (n+groupSize-1)/groupSize),
		itemHeat: make([]int64, n), cliqueHeat: make([]int64, len(g.weight)), heatUnit: 1 << 16,
		rank: make([]int32, n), count: make([]int32, len(g.weight)+1),
	}
}

// restart takes back every placement and changes style. What was deduced
// before the first placement stays.
func (s *search) restart() {
	first := 0
	for first < len(s.trail) && s.trail[first].kind != placed {
		first++
	}
	for len(s.trail) > first {
		s.undo()
	}
	s.style = styles[s.restarts%len(styles)]
	for rank, i := range s.ranked(searchRankings[s.restarts%len(searchRankings)], s.noise, s.work) {
		s.rank[i] = int32(rank)
	}
	s.nextRestart = s.deadEnds + shortestRun*luby(s.restarts/len(searchRankings)+1)
	s.restarts++
	if s.rules&ruleRestart == 0 {
		s.nextRestart = math.MaxInt
	}
}

// luby returns term i, from 1, of 1 1 2 1 1 2 4 ...: lengths of runs that waste
// little whatever the best length is (Luby, Sinclair and Zuckerman, 1993).
func luby(i int) int {
	for i&(i+1) != 0 {
		i -= 1<<(bits.Len(uint(i))-1) - 1
	}
	return (i + 1) / 2
}

// warm heats the items of a dead end.
func (s *search) warm(lifts, others []fact) {
	for _, facts := range [...][]fact{lifts, others} {
		for _, f := range facts {
			s.itemHeat[f.item] += s.heatUnit
		}
	}
	if s.heatUnit += s.heatUnit / heatSpan; s.heatUnit > 1<<28 {
		s.heatUnit >>= 12
		for _, heats := range [...][]int64{s.itemHeat, s.cliqueHeat} {
			for k := range heats {
				heats[k] >>= 12
			}
		}
	}
}

// choose returns an unplaced item with the lowest floor, a blocked one if any is.
func (s *search) choose() int32 {
	s.findLowest()
	for _, i := range s.lowest {
		if s.blockOf[i] != unblocked || s.items[i].pin != unpinned {
			return i
		}
	}
	clique := int32(-1)
	if s.style.byClique && len(s.lowest) > 1 {
		clique = s.hardestClique()
	}
	best := int32(-1)
	for _, i := range s.lowest {
		if (best < 0 || s.prefer(i, best)) && (clique < 0 || s.inClique(i, clique)) {
			best = i
		}
	}
	return best
}

func (s *search) prefer(i, j int32) bool {
	if s.style.byHeat && s.itemHeat[i] != s.itemHeat[j] {
		return s.itemHeat[i] > s.itemHeat[j]
	}
	return s.rank[i] < s.rank[j]
}

func (s *search) findLowest() {
	level, lowest := int64(never-1), s.lowest[:0]
	// Starting from the last answer lets most groups be passed over.
	for _, i := range s.lowest {
		level = min(level, s.open[i])
	}
	steps := 30 + len(s.groupLow)
	for g, low := range s.groupLow {
		if low > level {
			continue
		}
		low = never
		first := g * groupSize
		for k, floor := range s.open[first:min(first+groupSize, len(s.open))] {
			low = min(low, floor)
			if floor <= level {
				if floor < level {
					level, lowest = floor, lowest[:0]
				}
				lowest = append(lowest, int32(first+k))
			}
		}
		s.groupLow[g] = low
		steps += 2 * groupSize
	}
	s.lowest = lowest
	s.work.spend(steps + 8*len(lowest))
}

// hardestClique returns the clique with the most heat for each of its members
// that could go lowest; among equals, the fullest.
func (s *search) hardestClique() int32 {
	lo, hi := int32(len(s.rest)), int32(0)
	for _, i := range s.lowest {
		for _, st := range s.stakes[i] {
			s.count[st.lo]++
			s.count[st.hi]--
			lo, hi = min(lo, st.lo), max(hi, st.hi)
		}
		s.work.spend(4 * len(s.stakes[i]))
	}
	best, bestHeat, bestCount := lo, int64(0), int64(1)
	var count int64
	for t, base := lo, s.heatUnit/10; t < hi; t++ {
		count += int64(s.count[t])
		s.count[t] = 0
		if count == 0 {
			continue
		}
		heat := base + s.cliqueHeat[t]
		if lead := heat*bestCount - bestHeat*count; lead > 0 || lead == 0 && s.rest[t] > s.rest[best] {
			best, bestHeat, bestCount = t, heat, count
		}
	}
	s.count[hi] = 0
	s.work.spend(2 * int(hi-lo))
	return best
}
