version: 1
name: everything
params:
  cameras: 2
  h: 12
  w: 20
  pixels: h * w
  scale: 1 / 3
  scratch: if(cameras > 1, align(2.01kB, 0x100), max(1_024, 1e3) % 2^9 + ceil(scale) + floor(scale) + min(0, 1))
profiles:
  single: {cameras: 1, h: 6}
budget: {device: 1MiB, pinned: 64 KiB, host: 0.1MB, total: 2MiB}
align: 64
frames: 2
order: listed
sync: ready

buffers:
  joined:  {shape: [cameras, pixels], dtype: float32}
  first:   {view: joined, size: 16, role: output}
  history: {shape: [h, w], dtype: i4, role: state, clear: true}
  texture: {size: 4KiB, role: external}
  sharp:   {shape: [cameras, pixels], dtype: f32}
  scaled:  {shape: [cameras, pixels], dtype: f32, align: 1024}
  boxes:   {memory: pinned, shape: [10], dtype: 24, clear: true}
  log:     {memory: host, size: 100, role: output}

stages:
  - repeat: {cam: cameras}
    buffers:
      frame$cam: {memory: pinned, shape: [h, w], dtype: u8, role: input}
      raw$cam:   {shape: [h, w], dtype: u8, pitch: 32}
      part$cam:  {view: joined, offset: cam * pixels * 4, shape: [pixels], dtype: f32}
    stages:
      - {name: upload$cam, stream: copy$(cam + 1), reads: [frame$cam], writes: [raw$cam]}
      - {name: convert$cam, op: cost in $, reads: [raw$cam, texture], writes: [part$cam], workspace: {pinned: 1KiB, host: 12}}
  - {use: parts/filter.yaml, as: sharpen, params: {bytes: cameras * pixels * 4, passes: 2}, bind: {in: joined, out: sharp}}
  - {name: scale, reads: [sharp], writes: [scaled], inplace: {scaled: sharp}}
  - {name: pair$$, when: cameras == 2, stream: copy1, after: [scale]}
  - name: detect
    reads: [scaled, history]
    writes: [boxes, history]
    workspace:
      pinned: {size: 2KiB, align: 16}
      device:
        parts: {scores: {shape: [h, 3], dtype: f16, pitch: 8}, keep: scratch}
  - {name: report, stream: host, reads: [boxes], writes: [log]}
