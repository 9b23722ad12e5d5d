# Surgical tool tracking with an LSTM, after Holoscan's endoscopy_tool_tracking, whose
# pools are sized by hand. Whatever is not in that source is marked "assumed".
params:
  h: 480
  w: 854
  tools: 7
  map_h: h / 8
  map_w: ceil(w / 8)
  engine_scratch: 8MiB    # assumed: it depends on the engine that TensorRT builds
frames: 2                 # assumed, as are the streams
budget: {device: 20MiB, pinned: 4MiB}

buffers:
  video:       {memory: pinned, shape: [h, w, 3], dtype: u8, role: input}    # assumed staging
  frame:       {shape: [h, w, 3], dtype: u8}
  net_input:   {shape: [1, h, w, 3], dtype: f32}
  # State outlives frames: each one reads what the one before it left.
  cell:        {shape: [1, map_h, map_w, tools], dtype: f32, role: state, clear: true}
  hidden:      {shape: [1, map_h, map_w, tools], dtype: f32, role: state, clear: true}
  next_cell:   {shape: [1, map_h, map_w, tools], dtype: f32}
  next_hidden: {shape: [1, map_h, map_w, tools], dtype: f32}
  presence:    {shape: [1, tools], dtype: f32}
  positions:   {shape: [1, tools, 2], dtype: f32}
  masks:       {shape: [1, tools, map_h, map_w], dtype: f32}
  colour_mask: {shape: [map_h, map_w, 4], dtype: f32}
  markers:     {shape: [tools, 3], dtype: f32}

stages:
  - {name: replay, stream: copy, reads: [video], writes: [frame]}
  - {name: convert, reads: [frame], writes: [net_input]}
  - name: lstm
    op: TensorRT
    reads: [net_input, cell, hidden]
    writes: [next_cell, next_hidden, presence, positions, masks]
    workspace: {device: engine_scratch}
  - {name: keep_state, stream: state, reads: [next_cell, next_hidden], writes: [cell, hidden]}
  - {name: postprocess, reads: [presence, positions, masks], writes: [colour_mask, markers]}
  - {name: view, stream: display, reads: [frame, colour_mask, markers]}
