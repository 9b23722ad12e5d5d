package main

import (
	"context"
	"errors"

	"github.com/wsplan/wsplan/arena"
	"github.com/wsplan/wsplan/arena/executor"
	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/cuda"
)

// process runs frames through a plan of imagepipe.yaml. Fill writes a frame's pixels straight
// into pinned memory, and take reads its results from there.
func process(ctx context.Context, dev *cuda.Device, p *plan.Plan, frames int,
	fill func(s size, rgb []uint8, frame int), take func(picture []uint8, histogram []uint32),
) (err error) {
	a, err := arena.Open(dev, p)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.Close()) }()

	// The plans are embedded and tested, so a name that is missing is a bug.
	image := func(name string) *arena.Handle[uint8] { return cuda.Must(arena.Buffer[uint8](a, name)) }
	frame, rgb, grey, blurred := image("frame"), image("rgb"), image("grey"), image("blurred")
	edges, sharp, inked, picture := image("edges"), image("sharp"), image("inked"), image("picture")
	counts, histogram := cuda.Must(arena.Buffer[uint32](a, "counts")), cuda.Must(arena.Buffer[uint32](a, "histogram"))
	sums := cuda.Must(arena.Part[uint16](a, "blur", req.Device, "sums"))

	shape := frame.Layout().Shape
	k, err := loadKernels(dev, size{w: int(shape[1]), h: int(shape[0])})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, k.module.Close()) }()

	filter := func(dst, src *arena.Handle[uint8]) executor.Func {
		return func(_ context.Context, s executor.Stage) error {
			return k.launch(s.Stream, s.Name, dst.At(s.Frame).Addr(), src.At(s.Frame).Addr())
		}
	}
	e, err := executor.New(a, map[string]executor.Func{
		"upload": func(_ context.Context, s executor.Stage) error {
			return cuda.Copy(s.Stream, rgb.At(s.Frame), frame.At(s.Frame))
		},
		"desaturate": filter(grey, rgb),
		"sharpen":    filter(sharp, grey),
		"blur": func(_ context.Context, s executor.Stage) error {
			return errors.Join(
				k.launch(s.Stream, "blurRows", sums.At(s.Frame).Addr(), grey.At(s.Frame).Addr()),
				k.launch(s.Stream, "blurColumns", blurred.At(s.Frame).Addr(), sums.At(s.Frame).Addr()))
		},
		"sobel": filter(edges, blurred),
		"ink": func(_ context.Context, s executor.Stage) error {
			return k.launch(s.Stream, "ink", inked.At(s.Frame).Addr(), sharp.At(s.Frame).Addr(), edges.At(s.Frame).Addr())
		},
		"count": func(_ context.Context, s executor.Stage) error { // the executor has cleared counts
			return k.launch(s.Stream, "count", counts.At(s.Frame).Addr(), inked.At(s.Frame).Addr())
		},
		"download": func(_ context.Context, s executor.Stage) error {
			return errors.Join(
				cuda.Copy(s.Stream, picture.At(s.Frame), inked.At(s.Frame)),
				cuda.Copy(s.Stream, histogram.At(s.Frame), counts.At(s.Frame)))
		},
	})
	if err != nil {
		return err
	}
	return e.Run(ctx, frames,
		func(n int) error { fill(k.size, frame.At(n).Slice(), n); return nil },
		func(n int) error { take(picture.At(n).Slice(), histogram.At(n).Slice()); return nil })
}
