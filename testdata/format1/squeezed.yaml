order: auto
sync: budget
budget: {device: 6KiB}
buffers:
  left:  {size: 256, role: output}
  right: {size: 256, role: output}
stages:
  - {name: a, stream: one, writes: left, workspace: {device: 4KiB}}
  - {name: b, stream: two, writes: right, workspace: {device: 4KiB}}
