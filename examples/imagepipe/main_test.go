package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
	"github.com/wsplan/wsplan/cuda/sim"
)

func TestAgreesWithTheCPU(t *testing.T) {
	dev, _ := cudatest.Sim(t, sim.Config{Lazy: true})
	var out strings.Builder
	if err := compare(t.Context(), dev, 4, &out); err != nil || strings.Count(out.String(), "4 frames identical") != 2 {
		t.Errorf("%s%v", &out, err)
	}
}

func TestPlansAreWhatTheExampleShows(t *testing.T) {
	shared, apart := cuda.Must(plan.Parse(withReuse)), cuda.Must(plan.Parse(withoutReuse))
	if shared.Frames != 3 || !apart.NoReuse || shared.Arenas.Device.Size >= apart.Arenas.Device.Size {
		t.Errorf("%d frames in %d bytes with reuse and %d without", shared.Frames, shared.Arenas.Device.Size, apart.Arenas.Device.Size)
	}
}

func TestReferenceOnAStep(t *testing.T) {
	grey := []uint8{40, 40, 40, 60, 60, 60}
	var rgb []uint8
	for _, level := range grey {
		rgb = append(rgb, level, level, level)
	}
	// Sharpened: 40 40 20 80 60 60. Blurred: 40 40 45 55 60 60. Edges: 0 20 60 60 20 0.
	picture, histogram := size{w: 6, h: 1}.reference(rgb)
	if want := []uint8{40, 36, 15, 61, 55, 60}; !slices.Equal(picture, want) || histogram[61] != 1 {
		t.Errorf("the picture is %v, want %v", picture, want)
	}
}
