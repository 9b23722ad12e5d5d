# Draws the edges of a camera frame in dark lines over a sharpened copy of it, and counts the
# grey levels of the result. Uploads, two streams of filters and downloads all overlap.
frames: 3

params:
  h: 480
  w: 640

buffers:
  frame:     {shape: [h, w, 3], dtype: u8, memory: pinned, role: input}
  rgb:       {shape: [h, w, 3], dtype: u8}
  grey:      {shape: [h, w], dtype: u8}
  blurred:   {shape: [h, w], dtype: u8}
  edges:     {shape: [h, w], dtype: u8}
  sharp:     {shape: [h, w], dtype: u8}
  inked:     {shape: [h, w], dtype: u8}
  counts:    {shape: [256], dtype: u32, clear: true}
  picture:   {shape: [h, w], dtype: u8, memory: pinned, role: output}
  histogram: {shape: [256], dtype: u32, memory: pinned, role: output}

stages:
  - {name: upload, stream: up, reads: frame, writes: rgb}
  - {name: desaturate, reads: rgb, writes: grey}
  - {name: sharpen, stream: aux, reads: grey, writes: sharp}
  - name: blur
    reads: grey
    writes: blurred
    workspace:
      device:
        parts: {sums: {shape: [h, w], dtype: u16}}
  - {name: sobel, reads: blurred, writes: edges}
  - {name: ink, reads: [sharp, edges], writes: inked, inplace: {inked: sharp}}
  - {name: count, stream: aux, reads: inked, writes: counts}
  - {name: download, stream: down, reads: [inked, counts], writes: [picture, histogram]}
