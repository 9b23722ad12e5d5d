# A pipeline for wsplan. `wsplan plan` shows its memory, `wsplan explain` says
# what makes the peak, and `wsplan plan -w` writes the plan to commit.
version: 1

params:                    # any number below may be an expression over these
  batch: 1
  height: 1080
  width: 1920

budget: {device: 64MiB}    # planning fails if the arena is larger
frames: 1                  # frames in flight

buffers:                   # device memory, unless they say otherwise
  staging: {memory: pinned, shape: [batch, height, width, 3], dtype: u8, role: input}
  image:   {shape: [batch, height, width, 3], dtype: u8}
  tensor:  {shape: [batch, 3, 640, 640], dtype: f16}
  result:  {shape: [batch, 100, 6], dtype: f32, role: output}

stages:                    # launched in this order; waits follow from the data
  - {name: upload, stream: copy, reads: [staging], writes: [image]}
  - {name: resize, reads: [image], writes: [tensor]}
  - name: infer
    reads: [tensor]
    writes: [result]
    workspace: {device: batch * 16MiB}    # scratch for this stage alone
