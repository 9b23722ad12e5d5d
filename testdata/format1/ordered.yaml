order: auto
buffers: {a: 4KiB, b: 4KiB, x: {size: 256, role: output}, y: {size: 256, role: output}}
stages:
  - {name: make_a, writes: a}
  - {name: make_b, writes: b}
  - {name: use_a, reads: a, writes: x}
  - {name: use_b, reads: b, writes: y}
