package liveness

import (
	"cmp"
	"slices"
)

// maxAntichain bounds the layers, times the frames, among which the peak is found exactly.
const maxAntichain = 3000

// Peak is things that can all be in use at once. No layout is smaller than its Bytes.
type Peak struct {
	Bytes int64
	Stage int32 // the stage at which most of those bytes are live; -1 if there are none
	// Shares add up to Bytes, largest first. Roots in place of each other count once.
	Shares []Share
}

// Share is one root's part of a peak, over all the frames in flight.
type Share struct {
	Root  int32
	Bytes int64
}

// Peak returns the heaviest set that can be in use at once with every safe
// offer taken or, among too many roots, the heaviest of a sample.
func (l *Lives) Peak() Peak {
	live, _ := l.heaviest()
	peak := Peak{Stage: -1}
	if len(live) == 0 {
		return peak
	}
	_, position := busiest(live, (*layer).afterLast)
	position = min(max(position, 0), l.frameEnd()-1)
	peak.Stage = l.Schedule.Order[position]
	share := map[int32]int{}
	for _, band := range live {
		started, _ := slices.BinarySearchFunc(band.roots, position+1, func(root, at int32) int { return cmp.Compare(l.Spans[root].First, at) })
		root := band.roots[max(started-1, 0)]
		if _, known := share[root]; !known {
			share[root], peak.Shares = len(peak.Shares), append(peak.Shares, Share{Root: root})
		}
		peak.Shares[share[root]].Bytes += band.bytes
		peak.Bytes += band.bytes
	}
	slices.SortFunc(peak.Shares, func(a, b Share) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), l.compare(a.Root, b.Root)) })
	return peak
}

// Bound returns the peak's bytes, rounded as the arena is.
func (l *Lives) Bound() int64 {
	_, bytes := l.heaviest()
	return RoundUp(bytes, l.Align)
}

func (l *Lives) heaviest() (live []layer, bytes int64) {
	layers := l.layers(l.Chains(l.SafeOffers()))
	until, exact := l.Timeline()
	heldUntil := func(band *layer) int32 { return until[band.roots[len(band.roots)-1]] }
	if exact {
		live, _ = busiest(layers, heldUntil)
		return live, weigh(live)
	}
	var state []layer
	passing := layers[:0]
	for _, band := range layers {
		if band.state {
			state = append(state, band)
		} else {
			passing = append(passing, band)
		}
	}
	live, _ = busiest(passing, (*layer).afterLast)
	samples := [][]layer{passing}
	if len(passing)*l.Schedule.Frames > maxAntichain {
		// Where streams meet often, the peak lies near the timeline's; where seldom, near each lane's.
		held, _ := busiest(passing, heldUntil)
		samples = [][]layer{held, l.lanePeaks(passing)}
	}
	for _, sample := range samples {
		if len(sample)*l.Schedule.Frames > maxAntichain {
			continue
		}
		if unordered := l.heaviestAntichain(sample); weigh(unordered) > weigh(live) {
			live = unordered
		}
	}
	live = append(live, state...)
	return live, weigh(live)
}

// lanePeaks returns what is live at each lane's own peak, and what spans a frame's begin or end.
func (l *Lives) lanePeaks(layers []layer) (sample []layer) {
	for _, lane := range GroupBy(layers, func(band layer) int {
		if band.Last == l.frameEnd() {
			return -1
		}
		return l.Lane(band.roots[0])
	}) {
		live, _ := busiest(lane, (*layer).afterLast)
		sample = append(sample, live...)
	}
	return sample
}

func (band *layer) afterLast() int32 { return band.Last + 1 }

// busiest returns the layers that are live at the first position that has most bytes live.
func busiest(layers []layer, until func(*layer) int32) (live []layer, position int32) {
	type event struct {
		position int32
		change   int64
	}
	events := make([]event, 0, 2*len(layers))
	for i := range layers {
		band := &layers[i]
		events = append(events, event{band.First, band.bytes}, event{until(band), -band.bytes})
	}
	slices.SortFunc(events, func(a, b event) int {
		if a.position != b.position {
			return cmp.Compare(a.position, b.position)
		}
		return cmp.Compare(a.change, b.change)
	})
	var bytes, most int64
	for _, e := range events {
		if bytes += e.change; bytes > most {
			most, position = bytes, e.position
		}
	}
	for i := range layers {
		if band := &layers[i]; band.First <= position && position < until(band) {
			live = append(live, *band)
		}
	}
	return live, position
}

func weigh(layers []layer) (bytes int64) {
	for i := range layers {
		bytes += layers[i].bytes
	}
	return bytes
}
