// Package synthetic makes seeded packing problems for tests and benchmarks, so
// that the solver is judged on more than a fixed set of files.
package synthetic

import (
	"math/rand/v2"

	"github.com/wsplan/wsplan/planner/pack"
)

// A Family makes a problem of about n buffers.
type Family func(rng *rand.Rand, n int) pack.Problem

// Families holds every family by name.
var Families = map[string]Family{
	"guillotine": Guillotine,
	"pinwheel":   Pinwheel,
	"bricks":     Bricks,
	"holes":      Holes,
	"random":     Random,
	"training":   Training,
	"chain":      Chain,
	"fanout":     FanOut,
	"inplace":    InPlace,
	"streams":    Streams,
}

// Make returns the family's problem for a seed.
func (f Family) Make(n int, seed uint64) pack.Problem {
	return f(rand.New(rand.NewPCG(seed, uint64(n))), n)
}
