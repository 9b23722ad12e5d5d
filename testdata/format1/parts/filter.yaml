params: {bytes: 1KiB, passes: 1}
align: 512
buffers:
  in:   {size: bytes, role: input}
  half: bytes / 2
  out:  {size: bytes, role: output}
stages:
  - {name: down, stream: filter, reads: in, writes: half}
  - {name: smooth$pass, repeat: {pass: passes}, stream: filter, reads: half, writes: half}
  - {name: up, stream: filter, reads: half, writes: out}
