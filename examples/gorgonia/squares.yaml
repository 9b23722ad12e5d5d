# Squares some numbers three times over, on two streams. Four buffers fit in the room of two.
params: {n: 1000}

buffers:
  numbers: {shape: [n], dtype: u32, role: input}
  second:  {shape: [n], dtype: u32}
  fourth:  {shape: [n], dtype: u32}
  eighth:  {shape: [n], dtype: u32, role: output}

stages:
  - {name: first, reads: numbers, writes: second}
  - {name: again, stream: aux, reads: second, writes: fourth}
  - {name: last, reads: fourth, writes: eighth}
