package arena_test

import (
	_ "embed"
	"fmt"

	"github.com/wsplan/wsplan/arena"
	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/sim"
)

//go:embed testdata/detect.plan.json
var planFile []byte

func Example() {
	dev := cuda.Must(sim.New(sim.Config{}).Open(0)) // or driver.Open(0)
	defer dev.Close()
	a := cuda.Must(arena.Open(dev, cuda.Must(plan.Parse(planFile))))
	defer a.Close()

	frame := cuda.Must(arena.Buffer[uint8](a, "frame"))
	scores := cuda.Must(arena.Part[float32](a, "infer", req.Device, "scores"))

	pixels := frame.At(0).Slice()  // pinned memory, as a []uint8
	address := scores.At(0).Addr() // device memory, for a kernel
	_, err := scores.First(0, 300)

	fmt.Println(len(pixels), address-a.Block(req.Device).Addr())
	fmt.Println(err)
	// Output:
	// 4096 16384
	// invalid argument: "infer:device.scores" was planned for 250 elements, not 300
}
