package exercise_test

import (
	"context"
	"fmt"

	"github.com/wsplan/wsplan/arena/exercise"
	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/sim"
)

func Example() {
	dev := cuda.Must(sim.New(sim.Config{}).Open(0)) // or driver.Open(0)
	defer dev.Close()
	p := cuda.Must(plan.Load("../testdata/detect.plan.json"))

	result, err := exercise.Run(context.Background(), dev, p, exercise.Options{Iterations: 100})
	fmt.Println(result.Frames, "frames,", result.Stages, "stages, error:", err)
	// Output: 100 frames, 500 stages, error: <nil>
}
