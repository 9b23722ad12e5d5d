package pack_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wsplan/wsplan/planner/pack"
)

func ExampleSolve() {
	s, err := pack.Solve(context.Background(), pack.Problem{Buffers: []pack.Buffer{
		{Lower: 0, Upper: 2, Size: 400},
		{Lower: 1, Upper: 3, Size: 1200, Align: 256},
		{Lower: 2, Upper: 4, Size: 600},
	}}, pack.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Offsets, s.Height, s.Optimal)
	// Output: [1200 0 1200] 1800 true
}

func ExampleSolve_capacity() {
	s, err := pack.Solve(context.Background(), pack.Problem{Buffers: []pack.Buffer{
		{Lower: 0, Upper: 2, Size: 400},
		{Lower: 1, Upper: 3, Size: 1200},
		{Lower: 2, Upper: 4, Size: 600},
	}}, pack.Options{Capacity: 1700})
	if err != nil {
		log.Fatal(err)
	}
	if s.Fit == pack.Impossible {
		fmt.Println("buffers", s.Culprits, "need", s.LowerBound)
	}
	// Output: buffers [1 2] need 1800
}

// Five buffers conflict in a ring. No three all conflict, yet they need three places.
func ExampleSolve_conflicts() {
	p := pack.Problem{Explicit: true}
	for i := range int32(5) {
		p.Buffers = append(p.Buffers, pack.Buffer{Size: 100})
		p.Conflicts = append(p.Conflicts, pack.Conflict{A: i, B: (i + 1) % 5})
	}
	s, err := pack.Solve(context.Background(), p, pack.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Height, s.Optimal)
	// Output: 300 true
}
