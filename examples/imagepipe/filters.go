package main

// A size is the extent of every image. Its methods are kernels.cu for the CPU.
type size struct{ w, h int }

func (s size) pixels() int { return s.w * s.h }

// convolve calls put for each pixel with the weighted sum of its 3 x 3 neighbourhood.
func convolve[T uint8 | uint16](s size, src []T, weights [3][3]int, put func(i, sum int)) {
	for y := range s.h {
		var rows [3][]T
		for r := range rows {
			rows[r] = src[min(max(y+r-1, 0), s.h-1)*s.w:][:s.w]
		}
		for x := range s.w {
			left, right, sum := max(x-1, 0), min(x+1, s.w-1), 0
			for r, row := range &rows {
				sum += weights[r][0]*int(row[left]) + weights[r][1]*int(row[x]) + weights[r][2]*int(row[right])
			}
			put(y*s.w+x, sum)
		}
	}
}

func (s size) desaturate(dst, src []uint8) {
	for i := range dst {
		dst[i] = uint8((77*int(src[3*i]) + 150*int(src[3*i+1]) + 29*int(src[3*i+2])) >> 8)
	}
}

func (s size) sharpen(dst, src []uint8) {
	convolve(s, src, [3][3]int{{0, -1, 0}, {-1, 5, -1}, {0, -1, 0}}, func(i, sum int) { dst[i] = uint8(min(max(sum, 0), 255)) })
}

func (s size) blurRows(dst []uint16, src []uint8) {
	convolve(s, src, [3][3]int{1: {1, 2, 1}}, func(i, sum int) { dst[i] = uint16(sum) })
}

func (s size) blurColumns(dst []uint8, src []uint16) {
	convolve(s, src, [3][3]int{{1: 1}, {1: 2}, {1: 1}}, func(i, sum int) { dst[i] = uint8(sum >> 4) })
}

func (s size) sobel(dst, src []uint8) {
	convolve(s, src, [3][3]int{{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}}, func(i, sum int) { dst[i] = uint8(min(max(sum, -sum), 255)) })
	convolve(s, src, [3][3]int{{-1, -2, -1}, {}, {1, 2, 1}}, func(i, sum int) { dst[i] = uint8(min(int(dst[i])+max(sum, -sum), 255)) })
}

func (s size) ink(dst, src, edges []uint8) {
	for i := range dst {
		dst[i] = uint8(int(src[i]) * (255 - int(edges[i])) / 255)
	}
}

func (s size) count(dst []uint32, src []uint8) {
	for _, level := range src {
		dst[level]++
	}
}

// reference does a whole frame on the CPU, in memory of its own.
func (s size) reference(rgb []uint8) (picture []uint8, histogram []uint32) {
	image := func() []uint8 { return make([]uint8, s.pixels()) }
	grey, sharp, blurred, edges, sums := image(), image(), image(), image(), make([]uint16, s.pixels())
	picture, histogram = image(), make([]uint32, 256)
	s.desaturate(grey, rgb)
	s.sharpen(sharp, grey)
	s.blurRows(sums, grey)
	s.blurColumns(blurred, sums)
	s.sobel(edges, blurred)
	s.ink(picture, sharp, edges)
	s.count(histogram, picture)
	return picture, histogram
}

// photograph stands in for a camera: a disc that moves over a coloured ramp.
func (s size) photograph(rgb []uint8, frame int) {
	for i := range s.pixels() {
		x, y := i%s.w, i/s.w
		colour := [3]uint8{uint8(x + 3*frame), uint8(y), uint8(x ^ y)}
		if dx, dy := x-17*frame%s.w, y-s.h/2; 16*(dx*dx+dy*dy) < s.h*s.h {
			colour = [3]uint8{250, 240, uint8(frame)}
		}
		copy(rgb[3*i:], colour[:])
	}
}
