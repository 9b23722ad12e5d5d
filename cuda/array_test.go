package cuda_test

import (
	"slices"
	"testing"

	"github.com/wsplan/wsplan/cuda"
)

func TestArrays(t *testing.T) {
	each(t, func(r rig) {
		pool := r.dev.Pool("textures")
		flat := cuda.Must(pool.NewArray(cuda.ArrayDesc{Width: 3, Format: cuda.Float16, Channels: 2, Flags: cuda.SurfaceLoadStore}))
		image := cuda.Must(pool.NewArray(cuda.ArrayDesc{Width: 2, Height: 3, Format: cuda.Uint8, Channels: 4, Flags: cuda.TextureGather}))
		equal(r, "what the pool holds", pool.Usage(cuda.DeviceMemory).Current, 12+24)
		for i, m := range memories {
			base := uint32(100 * i)
			_, padded := r.buffer(m, count(base, 9))
			out, packed := r.buffer(m, count(0, 6))
			for _, s := range []*cuda.Stream{nil, r.a} {
				r.ok(image.CopyFrom(s, padded.Block(), 12))
				r.ok(image.CopyTo(s, packed.Block(), 0))
				r.ok(r.a.Synchronize())
				r.holds(out, base, base+1, base+3, base+4, base+6, base+7)
				r.ok(out.Zero(nil))
			}
			got := make([]uint32, 3)
			r.ok(flat.CopyFrom(nil, cuda.Must(padded.Sub(2, 3)).Block(), 0))
			r.ok(flat.CopyTo(nil, cuda.Must(cuda.SpanOf(got)).Block(), 0))
			if !slices.Equal(got, count(base+2, 3)) {
				r.Errorf("%s: the flat array holds %v", m, got)
			}
			r.fails(image.CopyFrom(nil, padded.Block(), 0), cuda.ErrArgument, "3 rows of 8 bytes")
			r.fails(image.CopyTo(nil, packed.Block(), 4), cuda.ErrArgument)
		}
		for _, a := range []*cuda.Array{flat, image, image, nil} {
			r.ok(a.Free())
		}
		equal(r, "what the pool holds", pool.Usage(cuda.DeviceMemory).Current, 0)
		r.fails(image.CopyTo(nil, cuda.Block{}, 0), cuda.ErrFreed)
		for _, bad := range []cuda.ArrayDesc{
			{Width: 1, Format: cuda.Uint8, Channels: 3},
			{Width: 1, Channels: 1},
			{Width: 0, Format: cuda.Uint8, Channels: 1},
			{Width: 1, Format: cuda.Uint8, Channels: 1, Flags: cuda.TextureGather},
		} {
			r.fails(errorOf(pool.NewArray(bad)), cuda.ErrArgument)
		}
	})
}
