package synthetic

import (
	"math/rand/v2"
	"slices"

	"github.com/wsplan/wsplan/planner/pack"
)

// TilingHeight is the height of the rectangle that the tilings are cut from.
const TilingHeight = side * unit

const (
	side = 1024
	unit = 1024
)

// A tile lasts for [x, x+w) and is h units high.
type tile struct{ x, w, h int64 }

func shuffled(rng *rand.Rand, tiles []tile) (p pack.Problem) {
	for _, k := range rng.Perm(len(tiles)) {
		t := tiles[k]
		p.Buffers = append(p.Buffers, pack.Buffer{Lower: t.x, Upper: t.x + t.w, Size: t.h * unit})
	}
	return p
}

// cut splits tiles, the larger of two at random, until there are n. Out of ten
// cuts, the given number are pinwheels: four tiles that turn around a fifth.
func cut(rng *rand.Rand, n, pinwheels int) []tile {
	tiles := []tile{{0, max(side, int64(n)), side}}
	twoCuts := func(length int64) (int64, int64) {
		a, b := 1+rng.Int64N(length-2), 1+rng.Int64N(length-2)
		return min(a, b), max(a, b) + 1
	}
	for len(tiles) < n {
		k := rng.IntN(len(tiles))
		if other := rng.IntN(len(tiles)); tiles[other].w*tiles[other].h > tiles[k].w*tiles[k].h {
			k = other
		}
		switch t := tiles[k]; {
		case rng.IntN(10) < pinwheels && min(t.w, t.h) > 2:
			x1, x2 := twoCuts(t.w)
			y1, y2 := twoCuts(t.h)
			tiles[k] = tile{t.x + x1, x2 - x1, y2 - y1}
			tiles = append(tiles, tile{t.x, x2, y1}, tile{t.x + x2, t.w - x2, y2},
				tile{t.x + x1, t.w - x1, t.h - y2}, tile{t.x, x1, t.h - y1})
		case rng.IntN(2) == 0 && t.w > 1:
			tiles[k].w = 1 + rng.Int64N(t.w-1)
			tiles = append(tiles, tile{t.x + tiles[k].w, t.w - tiles[k].w, t.h})
		case t.h > 1:
			tiles[k].h = 1 + rng.Int64N(t.h-1)
			tiles = append(tiles, tile{t.x, t.w, t.h - tiles[k].h})
		}
	}
	return tiles
}

// Guillotine tiles a rectangle by cuts that each go right across a piece.
func Guillotine(rng *rand.Rand, n int) pack.Problem { return shuffled(rng, cut(rng, n, 0)) }

// Pinwheel tiles a rectangle in a way that such cuts cannot take apart.
func Pinwheel(rng *rand.Rand, n int) pack.Problem { return shuffled(rng, cut(rng, n, 3)) }

// Holes is a tiling with a tenth of its tiles taken out, so its bound may be out of reach.
func Holes(rng *rand.Rand, n int) pack.Problem {
	p := shuffled(rng, cut(rng, n+n/9, 1))
	p.Buffers = p.Buffers[:n]
	return p
}

// Bricks tiles a rectangle as a full allocator would: at each moment a few
// neighbouring tiles end, and new ones share out their bytes.
func Bricks(rng *rand.Rand, n int) pack.Problem {
	var done []tile
	live, now := []tile{{h: side}}, int64(0)
	for ; len(done)+len(live) < n; now++ {
		lo := rng.IntN(len(live))
		hi := min(lo+1+rng.IntN(3), len(live))
		var room int64
		for _, t := range live[lo:hi] {
			if room += t.h; t.x < now {
				done = append(done, tile{t.x, now - t.x, t.h})
			}
		}
		var fresh []tile
		for parts := rng.IntN(3) + max(0, 2-len(live)/6); parts > 0 && room > 1; parts-- {
			h := 1 + rng.Int64N(room-1)
			fresh, room = append(fresh, tile{x: now, h: h}), room-h
		}
		live = slices.Replace(live, lo, hi, append(fresh, tile{x: now, h: room})...)
	}
	for _, t := range live {
		done = append(done, tile{t.x, now + 1 - t.x, t.h})
	}
	return shuffled(rng, done)
}
