package executor_test

import (
	"context"
	"fmt"

	"github.com/wsplan/wsplan/arena"
	"github.com/wsplan/wsplan/arena/executor"
	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/sim"
)

func Example() {
	dev := cuda.Must(sim.New(sim.Config{}).Open(0)) // or driver.Open(0)
	defer dev.Close()
	a := cuda.Must(arena.Open(dev, cuda.Must(plan.Load("../testdata/relay.plan.json"))))
	defer a.Close()

	in := cuda.Must(arena.Buffer[int32](a, "in"))
	held := cuda.Must(arena.Buffer[int32](a, "held"))
	out := cuda.Must(arena.Buffer[int32](a, "out"))
	e := cuda.Must(executor.New(a, map[string]executor.Func{
		"upload": func(_ context.Context, s executor.Stage) error {
			return cuda.Copy(s.Stream, held.At(s.Frame), in.At(s.Frame))
		},
		"download": func(_ context.Context, s executor.Stage) error {
			return cuda.Copy(s.Stream, out.At(s.Frame), held.At(s.Frame))
		},
	}))
	fill := func(frame int) error { return in.Upload(frame, []int32{1, 2, 3, int32(frame)}) }
	take := func(frame int) error {
		_, err := fmt.Println(out.At(frame).Slice())
		return err
	}
	cuda.Check(e.Run(context.Background(), 2, fill, take))
	// Output:
	// [1 2 3 0]
	// [1 2 3 1]
}
