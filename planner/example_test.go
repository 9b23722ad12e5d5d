package planner_test

import (
	"context"
	"fmt"

	"github.com/wsplan/wsplan/graph/pipeline"
	"github.com/wsplan/wsplan/planner"
)

func Example() {
	ctx := context.Background()
	file, err := pipeline.Load("../configs/tutorial.yaml")
	if err != nil {
		panic(err)
	}
	g, err := file.Graph(ctx, pipeline.Options{Set: []pipeline.Override{{Param: "batch", Value: "2"}}})
	if err != nil {
		panic(err)
	}
	p, err := planner.Plan(ctx, g, planner.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(p.Arenas.Device.Size, p.Arenas.Device.Optimal)
	// Output: 19077120 true
}
