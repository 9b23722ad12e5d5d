# Lidar detection with CenterPoint. Shapes and defaults are those of Autoware's
# autoware_lidar_centerpoint; whatever is not in that source is marked "assumed".
params:
  points: 2_000_000
  point_values: 4
  max_voxels: 40_000
  voxel_points: 32
  range: 153.6             # metres, from -76.8 to 76.8
  cell: 0.32
  grid: range / cell
  encoder_in: 9
  encoder_out: 32
  classes: 5
  variance: 0              # 1 doubles the channels of every head but the heatmap
  heads: 1 + variance
  nms_boxes: 4096          # assumed: a static plan needs a cap on the boxes above threshold
  engine_scratch: 64MiB    # assumed: it depends on the engines that TensorRT builds
budget: {device: 192MiB, pinned: 48MiB}

buffers:
  sweeps:          {memory: pinned, shape: [points, point_values], dtype: f32, role: input}    # assumed staging
  shuffle_table:   {shape: [points], dtype: u32, role: state}
  merged_points:   {shape: [points, point_values], dtype: f32}
  shuffled_points: {shape: [points, point_values], dtype: f32}
  # Each clear happens just before the buffer's first writer. Autoware clears two
  # of these as the frame starts, which would keep their bytes from being reused.
  voxel_grid:      {shape: [grid, grid, voxel_points, point_values], dtype: f32, clear: true}
  cell_mask:       {shape: [grid, grid], dtype: u32, clear: true}
  voxel_count:     {shape: [1], dtype: u32, clear: true}
  voxels:          {shape: [max_voxels, voxel_points, point_values], dtype: f32, clear: true}
  coordinates:     {shape: [max_voxels, 3], dtype: i32, clear: true}
  voxel_sizes:     {shape: [max_voxels], dtype: f32, clear: true}
  encoder_input:   {shape: [max_voxels, voxel_points, encoder_in], dtype: f32, clear: true}
  pillars:         {shape: [max_voxels, encoder_out], dtype: f32}
  birds_eye:       {shape: [encoder_out, grid, grid], dtype: f32, clear: true}
  heatmap:         {shape: [classes, grid, grid], dtype: f32}
  offset:          {shape: [2 * heads, grid, grid], dtype: f32}
  rotation:        {shape: [2 * heads, grid, grid], dtype: f32}
  velocity:        {shape: [2 * heads, grid, grid], dtype: f32}
  height:          {shape: [heads, grid, grid], dtype: f32}
  box_size:        {shape: [3 * heads, grid, grid], dtype: f32}
  candidates:      {shape: [grid * grid], dtype: 80}
  kept:            {shape: [nms_boxes], dtype: 80}
  boxes:           {memory: pinned, shape: [nms_boxes], dtype: 80, role: output}    # assumed staging

stages:    # the copy stream is assumed; Autoware has one stream
  - {name: merge_sweeps, stream: copy, reads: [sweeps], writes: [merged_points]}
  - {name: shuffle, reads: [merged_points, shuffle_table], writes: [shuffled_points]}
  - {name: voxelise, reads: [shuffled_points], writes: [voxel_grid, cell_mask]}
  - {name: compact, reads: [voxel_grid, cell_mask], writes: [voxel_count, voxels, coordinates, voxel_sizes]}
  - {name: decorate, reads: [voxel_count, voxels, coordinates, voxel_sizes], writes: [encoder_input]}
  - {name: encoder, op: TensorRT, reads: [encoder_input], writes: [pillars], workspace: {device: engine_scratch}}
  - {name: scatter, reads: [pillars, coordinates, voxel_count], writes: [birds_eye]}
  - name: head
    op: TensorRT
    reads: [birds_eye]
    writes: [heatmap, offset, rotation, velocity, height, box_size]
    workspace: {device: engine_scratch}
  - {name: decode, reads: [heatmap, offset, rotation, velocity, height, box_size], writes: [candidates]}
  - name: nms
    reads: [candidates]
    writes: [kept]
    workspace:    # the overlap mask, and its copy for the CPU
      device: nms_boxes * ceil(nms_boxes / 16) * 8
      pinned: nms_boxes * ceil(nms_boxes / 16) * 8
  - {name: download, stream: copy, reads: [kept], writes: [boxes]}
