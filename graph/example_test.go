package graph_test

import (
	"fmt"

	"gonum.org/v1/gonum/graph/topo"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph"
)

func Example() {
	g, err := graph.New(graph.Spec{
		Buffers: []graph.Buffer{
			{Name: "image", Extent: graph.Extent{Shape: []int64{1080, 1920, 3}, DType: "u8"}},
			{Name: "boxes", Extent: graph.Extent{Size: 2400}, Role: plan.Output},
		},
		Stages: []graph.Stage{
			{Name: "decode", Stream: "video", Writes: []string{"image"}},
			{Name: "detect", Reads: []string{"image"}, Writes: []string{"boxes"}},
		},
	})
	if err != nil {
		panic(err)
	}
	order, err := topo.SortStabilized(g.Directed(), nil)
	fmt.Println(g.Outline().Buffers[0].Size, order, err)
	// Output: 6220800 [{0 decode} {1 detect}] <nil>
}
