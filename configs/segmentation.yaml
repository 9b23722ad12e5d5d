# Background blur on video, after the segmentation sample of CV-CUDA (FCN-ResNet101).
# Whatever is not in that source is marked "assumed". Codec surfaces and the
# engine's own memory are left out.
params:
  batch: 4
  h: 1080
  w: 1920
  net: 224
  classes: 21        # assumed
  nv12_h: h * 3 / 2
budget: {device: 96MiB, pinned: 32MiB}

buffers:
  video_in:   {memory: pinned, shape: [batch, nv12_h, w], dtype: u8, role: input}    # assumed staging
  nv12:       {shape: [batch, nv12_h, w], dtype: u8}
  rgb:        {shape: [batch, h, w, 3], dtype: u8}
  small:      {shape: [batch, net, net, 3], dtype: u8}
  floats:     {shape: [batch, net, net, 3], dtype: f32}
  normalised: {shape: [batch, net, net, 3], dtype: f32}
  net_input:  {shape: [batch, 3, net, net], dtype: f32}
  scores:     {shape: [batch, classes, net, net], dtype: f32}
  small_mask: {shape: [batch, net, net], dtype: u8}
  mask:       {shape: [batch, h, w], dtype: u8}
  small_blur: {shape: [batch, net, net, 3], dtype: u8}
  blurred:    {shape: [batch, h, w, 3], dtype: u8}
  grey:       {shape: [batch, h, w], dtype: u8}
  fine_mask:  {shape: [batch, h, w], dtype: u8}
  composite:  {shape: [batch, h, w, 3], dtype: u8}
  planar:     {shape: [batch, 3, h, w], dtype: u8}
  packed:     {shape: [batch, h, w, 3], dtype: u8}
  nv12_out:   {shape: [batch, nv12_h, w], dtype: u8}
  video_out:  {memory: pinned, shape: [batch, nv12_h, w], dtype: u8, role: output}    # assumed staging

stages:    # copies on a stream of their own stand in for the decoder and the encoder (assumed)
  - {name: decode, stream: copy, reads: [video_in], writes: [nv12]}
  - {name: to_rgb, reads: [nv12], writes: [rgb]}
  - {name: resize, reads: [rgb], writes: [small]}
  - {name: to_float, reads: [small], writes: [floats]}
  - {name: normalise, reads: [floats], writes: [normalised]}
  - {name: to_planar, reads: [normalised], writes: [net_input]}
  - {name: infer, op: TensorRT, reads: [net_input], writes: [scores]}
  - {name: class_mask, reads: [scores], writes: [scores, small_mask]}    # scales one channel in place
  - {name: enlarge_mask, reads: [small_mask], writes: [mask]}
  - {name: blur, reads: [small], writes: [small_blur]}
  - {name: enlarge_blur, reads: [small_blur], writes: [blurred]}
  - {name: to_grey, reads: [rgb], writes: [grey]}
  - {name: joint_bilateral, reads: [mask, grey], writes: [fine_mask]}
  - {name: compose, reads: [rgb, blurred, fine_mask], writes: [composite]}
  - {name: out_planar, reads: [composite], writes: [planar]}
  - {name: out_packed, reads: [planar], writes: [packed]}
  - {name: to_nv12, reads: [packed], writes: [nv12_out]}
  - {name: encode, stream: copy, reads: [nv12_out], writes: [video_out]}
