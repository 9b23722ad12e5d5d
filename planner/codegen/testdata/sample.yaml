# One of everything that a generated file describes.
params: {rows: 16, shift: -3, third: 1/3}
profiles:
  small: {rows: 2}
frames: 2
buffers:
  frame:   {memory: pinned, shape: [rows, 250], dtype: u8, pitch: 256, role: input}
  raw:     {shape: [rows, 250], dtype: f16}
  top:     {view: raw, offset: 500, shape: [250], dtype: i16}
  boxes:   {shape: [10], dtype: 24, clear: true}
  rgb:     {shape: [rows, 5], dtype: 3, pitch: 16}
  nibbles: {shape: [5], dtype: i4}
  slab:    {shape: [1], dtype: 3000000000}
  huge:    5GiB
  tracks:  {shape: [8], dtype: f64, role: state, clear: true}
  weights: {size: 1TiB, role: external}
  bias:    {view: weights, offset: 1024, size: 64}
  summary: {memory: pinned, shape: [2], dtype: i64, role: output}
stages:
  - {name: upload, stream: copy, reads: frame, writes: raw}
  - name: infer
    reads: [top, bias]
    writes: [boxes, rgb, nibbles, slab, huge]
    workspace:
      pinned: 64
      device:
        parts: {scores: {shape: [250], dtype: f32}, keep: 256}
  - {name: track, stream: aux, reads: [boxes, tracks], writes: [tracks, summary]}
  - {name: report, stream: host, reads: summary}
