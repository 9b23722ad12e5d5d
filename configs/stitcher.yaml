# A panorama from fisheye cameras, after stitchEm's default preset. Whatever is not
# in that source is marked "assumed". Try --set cameras=8.
params:
  cameras: 4
  in_w: 1920
  in_h: 1440
  out_w: 4096
  out_h: 2048
  bits: 12                  # assumed, for a pixel of input and of output
  footprint: in_w * in_h    # assumed: calibration decides, and this is the least
frames: 3                   # assumed: one uploading, one blending, one being read back
budget: {device: 64MiB + cameras * 28MiB, pinned: 40MiB + cameras * 12MiB}

buffers:
  panorama: {shape: [out_h, out_w], dtype: u32, role: state, clear: true}
  nv12:     {shape: [out_h * bits / 8, out_w], dtype: u8, pitch: 512}
  readback: {memory: pinned, size: out_w * out_h * bits / 8, role: output}

stages:
  - repeat: {cam: cameras}
    buffers:
      frame$cam:  {memory: pinned, size: in_w * in_h * bits / 8, role: input}
      packed$cam: {size: in_w * in_h * bits / 8}
      # A CUDA array has its own allocator: it counts, and orders stages, but is not placed.
      source$cam: {shape: [in_h, in_w], dtype: u32, role: external}
      warped$cam: {shape: [footprint], dtype: u32}
    stages:
      - {name: upload$cam, stream: camera$cam, reads: [frame$cam], writes: [packed$cam]}
      - {name: unpack$cam, stream: camera$cam, reads: [packed$cam], writes: [source$cam]}
      - {name: warp$cam, stream: camera$cam, reads: [source$cam], writes: [warped$cam]}
      # Updating the one panorama chains the blends, camera after camera and frame after frame.
      - {name: blend$cam, stream: camera$cam, reads: [warped$cam, panorama], writes: [panorama]}
  - {name: to_nv12, stream: output, reads: [panorama], writes: [nv12]}
  - {name: download, stream: output, reads: [nv12], writes: [readback]}
