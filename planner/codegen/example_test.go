package codegen_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/wsplan/wsplan/arena"
	"github.com/wsplan/wsplan/arena/executor"
	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/sim"
	"github.com/wsplan/wsplan/planner/codegen"
)

func ExampleC() {
	header := cuda.Must(codegen.C(cuda.Must(plan.Load("testdata/scale.plan.json")), ""))
	for line := range strings.Lines(string(header)) {
		if strings.HasPrefix(line, "#define") && strings.Contains(line, "DOUBLED") {
			fmt.Print(line)
		}
	}
	// Output:
	// #define SCALE_SIZE_DOUBLED INT64_C(12)
	// #define SCALE_OFFSET_DOUBLED(frame) WSPLAN_ANY_FRAME(frame, INT64_C(256))
}

// This uses the file that Go writes for a plan called scale.
func ExampleGo() {
	dev := cuda.Must(sim.New(sim.Config{}).Open(0))
	defer dev.Close()
	a := cuda.Must(arena.Open(dev, cuda.Must(plan.Load("testdata/scale.plan.json"))))
	defer a.Close()

	b := cuda.Must(NewScaleBuffers(a))
	e := cuda.Must(executor.New(b.Arena, map[string]executor.Func{
		ScaleStageDouble: func(_ context.Context, s executor.Stage) error {
			for i, x := range b.Samples.At(s.Frame).Slice() {
				b.Doubled.At(s.Frame).Slice()[i] = 2 * x
			}
			return nil
		},
	}))

	result := make([]float32, ScaleParamN)
	cuda.Check(e.Run(context.Background(), 1,
		func(frame int) error { return b.Samples.Upload(frame, []float32{1, 2, 3.5}) },
		func(frame int) error { return b.Doubled.Download(frame, result) }))
	fmt.Println(result)
	// Output: [2 4 7]
}
