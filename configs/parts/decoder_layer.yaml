# One layer of llm.yaml, which gives these params their values.
params: {batch: 1, tokens: 1, context: 1, heads: 1, kv_heads: 1, head_size: 128, ffn: 256, width: heads * head_size}

buffers:
  in:       {shape: [batch, tokens, width], dtype: f16, role: input}
  keys:     {shape: [batch, context, kv_heads, head_size], dtype: f16, role: state, clear: true}
  values:   {shape: [batch, context, kv_heads, head_size], dtype: f16, role: state, clear: true}
  queries:  {shape: [batch, tokens, width], dtype: f16}
  scores:   {shape: [batch, heads, tokens, context], dtype: f16}
  attended: {shape: [batch, tokens, width], dtype: f16}
  gated:    {shape: [batch, tokens, ffn], dtype: f16}
  out:      {shape: [batch, tokens, width], dtype: f16, role: output}

stages:
  - {name: project, reads: [in, keys, values], writes: [queries, keys, values]}
  - {name: score, reads: [queries, keys], writes: [scores]}
  - {name: attend, reads: [scores, values, in], writes: [attended]}
  - {name: gate, reads: [attended], writes: [gated], workspace: {device: {shape: [batch, tokens, ffn], dtype: f16}}}
  - {name: reduce, reads: [gated, attended], writes: [out], inplace: {out: attended}}
