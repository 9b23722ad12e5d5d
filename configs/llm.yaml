# A transformer's prefill and decode over one KV cache, with the class defaults of
# Llama 3's model.py and 2-byte elements (assumed). Weights are left out.
#   wsplan plan llm.yaml --set layers=80
#   wsplan merge llm.yaml -o llm.merged.plan.json    one arena for both modes
params:
  layers: 32
  width: 4096
  heads: 32
  kv_heads: 32
  head_size: width / heads
  ffn: align(8 * width / 3, 256)
  batch: 32
  context: 2048
  tokens: context    # new in each step: a whole prompt, in prefill
profiles:
  decode: {tokens: 1}
budget: {device: layers * 1GiB + 10GiB}

buffers:
  prompt: {memory: pinned, shape: [batch, tokens], dtype: i32, role: input}
  x0:     {shape: [batch, tokens, width], dtype: f16}
  next:   {memory: pinned, shape: [batch], dtype: i32, role: output}

stages:
  - {name: embed, reads: [prompt], writes: [x0]}
  - repeat: {i: layers}
    buffers:
      x$(i + 1): {shape: [batch, tokens, width], dtype: f16}
    stages:
      - use: parts/decoder_layer.yaml
        as: layer$i
        params: {batch: batch, tokens: tokens, context: context, heads: heads, kv_heads: kv_heads, head_size: head_size, ffn: ffn}
        bind: {in: x$i, out: x$(i + 1)}
  - {name: sample, reads: [x$layers], writes: [next]}
