package pipeline_test

import (
	"context"
	"fmt"

	"github.com/wsplan/wsplan/graph/pipeline"
)

func Example() {
	file, err := pipeline.Parse("blur.yaml", []byte(`
params: {width: 1920}
buffers:
  half: {size: width / 2, role: output}
stages:
  - {name: shrink, writes: [half]}
`))
	if err != nil {
		panic(err)
	}
	for _, width := range []string{"640", "641"} {
		g, err := file.Graph(context.Background(), pipeline.Options{Set: []pipeline.Override{{Param: "width", Value: width}}})
		if err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Println(g.Outline().Buffers[0].Size)
	}
	// Output:
	// 320
	// blur.yaml:4:16: size "width / 2" comes to 320.5, which is not whole; round it with ceil(...) or floor(...)
}
