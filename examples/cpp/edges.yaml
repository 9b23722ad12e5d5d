# Counts the edge strengths in a video, with copies on one stream and kernels on another.
params:
  h: 720
  w: 1000
  bins: 256
  blocks: 32 # that share the counting
frames: 2
budget: {device: 8MiB, pinned: 2MiB}

buffers:
  frame:     {shape: [h, w], dtype: u8, memory: pinned, role: input}
  raw:       {shape: [h, w], dtype: u8, pitch: 256}
  across:    {shape: [h, w], dtype: u16}
  smooth:    {shape: [h, w], dtype: u8}
  edges:     {shape: [h, w], dtype: u16}
  histogram: {shape: [bins], dtype: u32, clear: true}
  totals:    {shape: [bins], dtype: u32, role: state, clear: true}
  result:    {shape: [bins], dtype: u32, memory: pinned, role: output}

stages:
  - {name: upload, stream: copy, reads: frame, writes: raw}
  - {name: blur_rows, reads: raw, writes: across}
  - {name: blur_columns, reads: across, writes: smooth}
  - {name: gradient, reads: smooth, writes: edges}
  - name: count
    reads: edges
    writes: histogram
    workspace:
      device:
        parts:
          partial: {shape: [blocks, bins], dtype: u32}
  - {name: accumulate, reads: [histogram, totals], writes: totals}
  - {name: download, stream: copy, reads: totals, writes: result}
