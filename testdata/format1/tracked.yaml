frames: 3
sync: minimal
buffers:
  tracks: {size: 1KiB, role: state}
  shown:  {memory: pinned, size: 1KiB, role: output}
stages:
  - {name: update, reads: tracks, writes: tracks}
  - {name: show, stream: copy, reads: tracks, writes: shown}
