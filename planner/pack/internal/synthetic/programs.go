package synthetic

import (
	"math/rand/v2"

	"github.com/wsplan/wsplan/planner/pack"
)

// tensorSize is a multiple of 256 bytes, spread over four orders of magnitude.
func tensorSize(rng *rand.Rand) int64 { return (1 + rng.Int64N(16)) << (8 + rng.IntN(12)) }

// Random has unrelated sizes and lifetimes: most short, a few long.
func Random(rng *rand.Rand, n int) (p pack.Problem) {
	for range n {
		lower := rng.Int64N(int64(n))
		life := 1 + rng.Int64N(min(4<<rng.IntN(8), int64(n)))
		p.Buffers = append(p.Buffers, pack.Buffer{Lower: lower, Upper: lower + life, Size: 1 + rng.Int64N(1<<20)})
	}
	return p
}

// Training is a step of training a network: activations wait for the backward
// pass, which leaves gradients for the optimizer, and every operator has scratch.
func Training(rng *rand.Rand, n int) (p pack.Problem) {
	add := func(lower, upper, size int64) {
		p.Buffers = append(p.Buffers, pack.Buffer{Lower: lower, Upper: upper, Size: size})
	}
	block := make([][2]int64, 5+rng.IntN(12)) // the sizes of each layer's output and weights
	for k := range block {
		block[k] = [2]int64{tensorSize(rng), tensorSize(rng) / 4}
	}
	layers := int64(max(n/6, 1))
	for k := range layers {
		sizes, shrink := block[k%int64(len(block))], 4*k/layers
		output, weights, back, update := sizes[0]>>shrink, sizes[1]<<shrink, 2*layers-k, 2*layers+2+k
		if rng.IntN(4) > 0 {
			add(k, back+1, output)
		} else {
			add(k, k+2+rng.Int64N(4), output)
		}
		add(k, k+1, 4+tensorSize(rng))
		add(back, back+2+rng.Int64N(2)*rng.Int64N(5), output)
		add(back, back+1, 4+tensorSize(rng))
		add(back, update+1, weights)
		add(update, update+2, weights)
	}
	return p
}

// Chain is a line of stages with scratch, each reading the one before and at times an earlier one.
func Chain(rng *rand.Rand, n int) (p pack.Problem) {
	for k := range int64(n) {
		b := pack.Buffer{Lower: k / 2, Upper: k/2 + 1, Size: tensorSize(rng), Align: 256}
		if k%2 == 0 {
			b.Upper += 1 + rng.Int64N(5)/4*rng.Int64N(8)
		}
		p.Buffers = append(p.Buffers, b)
	}
	return p
}

// FanOut is many stages with scratch, whose outputs all wait for the last.
func FanOut(rng *rand.Rand, n int) (p pack.Problem) {
	for k := range int64(n) {
		b := pack.Buffer{Lower: k / 2, Upper: k/2 + 1, Size: tensorSize(rng), Align: 256}
		if k%2 == 0 {
			b.Upper = int64(n)
		}
		p.Buffers = append(p.Buffers, b)
	}
	return p
}

// InPlace is a chain in which runs of stages work in one buffer, at changing sizes.
func InPlace(rng *rand.Rand, n int) (p pack.Problem) {
	for now := int64(0); len(p.Buffers) < n; {
		run := pack.Buffer{Lower: now, Align: 256}
		for range 1 + rng.IntN(4) {
			size := tensorSize(rng)
			run.Size, run.Gaps = max(run.Size, size), append(run.Gaps, pack.Gap{Lower: now, Upper: now + 1, To: size})
			p.Buffers = append(p.Buffers, pack.Buffer{Lower: now, Upper: now + 1 + rng.Int64N(3), Size: tensorSize(rng), Align: 256})
			now++
		}
		run.Upper = now + 1
		p.Buffers = append(p.Buffers, run)
	}
	return p
}

// Streams runs stages on four streams that wait for each other only to pass
// data, so that its conflicts are not those of any lifetimes.
func Streams(rng *rand.Rand, n int) pack.Problem {
	const streams = 4
	type clock [streams]int // for each stream, one more than the last stage known to be done
	var (
		p       = pack.Problem{Explicit: true}
		now     [streams]clock
		started = make([]clock, n) // what is done when each stage starts
		done    = make([]clock, n) // and when it ends
		users   = make([]clock, n) // the last users of each stage's output
	)
	for k := range n {
		s := rng.IntN(streams)
		for reads := rng.IntN(3); reads > 0 && k > 0; reads-- {
			from := k - 1 - rng.IntN(min(k, 8))
			for other, stage := range done[from] {
				now[s][other] = max(now[s][other], stage)
			}
			users[from][s], p.Buffers[from].Upper = k+1, int64(k+1)
		}
		started[k] = now[s]
		now[s][s], users[k][s] = k+1, k+1
		done[k] = now[s]
		p.Buffers = append(p.Buffers, pack.Buffer{Lower: int64(k), Upper: int64(k + 1), Size: (1 + rng.Int64N(64)) << (8 + rng.IntN(3)), Align: 256})
	}
	for b := range n {
		for a := range b {
			for s := range streams {
				if users[a][s] > started[b][s] {
					p.Conflicts = append(p.Conflicts, pack.Conflict{A: int32(a), B: int32(b)})
					break
				}
			}
		}
	}
	return p
}
