// Imagepipe is a small image pipeline with its own kernels, four streams and three frames in flight.
//
// It runs the same frames on the CPU, in the planned arena, and in an arena in which nothing is
// reused, and fails unless all three agree bit for bit. It uses the GPU if there is one, and
// otherwise the simulator. Start reading at imagepipe.yaml and pipeline.go.
package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/driver"
	"github.com/wsplan/wsplan/cuda/sim"
)

var (
	//go:embed imagepipe.plan.json
	withReuse []byte
	//go:embed no-reuse.plan.json
	withoutReuse []byte
)

func main() {
	log.SetFlags(0)
	frames := flag.Int("frames", 12, "how many frames to run")
	needGPU := flag.Bool("gpu", false, "fail if there is no GPU, instead of using the simulator")
	flag.Parse()

	dev, err := driver.Open(0)
	if errors.Is(err, cuda.ErrNoDevice) && !*needGPU {
		dev, err = sim.New(sim.Config{}).Open(0)
	}
	if err == nil {
		err = errors.Join(compare(context.Background(), dev, *frames, os.Stdout), dev.Close())
	}
	if err != nil {
		log.Fatal(err)
	}
}

// A shot is a camera frame, and what the CPU makes of it.
type shot struct {
	rgb, picture []uint8
	histogram    []uint32
}

func compare(ctx context.Context, dev *cuda.Device, frames int, out io.Writer) error {
	// A few shots are made once and played in a loop, so that the GPU does not wait for the CPU.
	// No slot gets the same shot twice running, since their number is prime to the plan's three.
	var shots [5]shot
	fill := func(s size, rgb []uint8, frame int) {
		shot := &shots[frame%len(shots)]
		if shot.rgb == nil {
			shot.rgb = make([]uint8, len(rgb))
			s.photograph(shot.rgb, frame)
			shot.picture, shot.histogram = s.reference(shot.rgb)
		}
		copy(rgb, shot.rgb)
	}
	fmt.Fprintf(out, "%d frames on the %s\n", frames, dev.Name())
	for _, variant := range []struct {
		name string
		file []byte
	}{{"with reuse", withReuse}, {"without reuse", withoutReuse}} {
		p, err := plan.Parse(variant.file)
		if err != nil {
			return err
		}
		taken, wrong := 0, 0
		take := func(picture []uint8, histogram []uint32) {
			if want := shots[taken%len(shots)]; !bytes.Equal(picture, want.picture) || !slices.Equal(histogram, want.histogram) {
				wrong++
			}
			taken++
		}
		if err := process(ctx, dev, p, frames, fill, take); err != nil {
			return err
		}
		if wrong > 0 {
			return fmt.Errorf("%s: %d of %d frames differ from the CPU's", variant.name, wrong, taken)
		}
		fmt.Fprintf(out, "%s: %d device bytes, %d frames identical to the CPU's\n", variant.name, p.Arenas.Device.Size, taken)
	}
	return nil
}
