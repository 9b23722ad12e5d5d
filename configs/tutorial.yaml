# A first pipeline: upload a video frame, convert it, and detect objects in it.
#   wsplan plan tutorial.yaml           the arenas, and offsets per stage
#   wsplan explain tutorial.yaml rgb    why a buffer sits where it does
name: tutorial

params:                  # numbers below are exact expressions over these
  batch: 4
  h: 1080
  w: 1920
profiles:                # named overrides, each with a plan of its own
  edge: {batch: 1}
budget: {device: 64MiB, pinned: 16MiB}

buffers:                 # device memory, unless they say otherwise
  frame:  {memory: pinned, shape: [batch, h * 3 / 2, w], dtype: u8, role: input}
  nv12:   {shape: [batch, h * 3 / 2, w], dtype: u8, pitch: 256}    # rows padded to 256 bytes
  rgb:    {shape: [batch, h, w, 3], dtype: u8}
  tensor: {shape: [batch, 3, 640, 640], dtype: f16}
  scaled: {shape: [batch, 3, 640, 640], dtype: f16}
  boxes:  {shape: [batch, 100], dtype: 24, role: output, clear: true}    # 24-byte records, zeroed first

stages:                  # waits between streams follow from reads and writes
  - {name: upload, stream: copy, reads: [frame], writes: [nv12]}
  - {name: convert, reads: [nv12], writes: [rgb]}
  - {name: resize, reads: [rgb], writes: [tensor], workspace: {device: 1MiB, pinned: 4KiB}}
  - {name: normalise, reads: [tensor], writes: [scaled], inplace: {scaled: tensor}}    # may overwrite its input
  - name: infer
    reads: [scaled]
    writes: [boxes]
    workspace:           # scratch for this stage alone, in named parts
      device:
        parts:
          activations: batch * 6MiB
          scores: {shape: [batch, 8400], dtype: f32}
