package onnx_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph/onnx"
)

// sharing lists a pipeline's views and offers.
func sharing(p *plan.Plan) string {
	var list []string
	for _, b := range p.Buffers {
		if b.View != "" {
			list = append(list, fmt.Sprintf("%s=%s+%d", b.Name, b.View, b.ViewOffset))
		}
	}
	for _, s := range p.Stages {
		for _, o := range s.InPlace {
			list = append(list, o.Out+"/"+o.In)
		}
	}
	return strings.Join(list, " ")
}

func TestSharing(t *testing.T) {
	const two = "in x f32[1,4]; a = MatMul x f32[4,4]; b = MatMul x f32[4,4]; "
	for model, want := range map[string]string{
		two + "r = Reshape a [2,2]; y = Softmax r":                   "r=a+0 y/r",
		two + "y,mask = Dropout a":                                   "y=a+0",
		two + "y,mask = Dropout a; out mask":                         "",
		two + "y = Dropout a 0.5 1":                                  "y/a",
		two + "s = Add a b; y = MatMul a f32[4,4]":                   "s/b",
		two + "y = Relu a; out a":                                    "",
		two + "y = Add a f32[3,4]":                                   "",
		two + "y = Cast a to=10":                                     "",
		two + "y = Cast a to=6":                                      "y/a",
		two + "y = LayerNormalization a f32[4]":                      "",
		two + "y = BatchNormalization a f32[4] f32[4] f32[4] f32[4]": "y/a",
		two + "y = Concat a b axis=1":                                "a=y+0 b=y+16",
		two + "r = Relu b; y = Concat a r axis=0":                    "a=y+0 b=y+16 r=y+16",
		two + "c = MatMul x f32[4,4]; s = Sum a b c; y = Add a b":    "s/a y/a",
		two + "y = Sum a b a":                                        "y/b",
		two + "c = NonZero a; d = NonZero b; state c i64[2,4]; state d i64[2,4]; y = Concat c d axis=0": "",
		two + "c = NonZero a; d = NonZero b; state c i64[2,4]; state d i64[2,4]; y = Add c d":           "",
		two + "y = Concat a a axis=1": "",
		two + "y = Concat a x axis=1": "",
		"in x f32[2,4]; a = MatMul x f32[4,4]; b = MatMul x f32[4,4]; y = Concat a b axis=1":      "",
		two + "wide = Tile b [1,99]; c = ReduceMax wide; d = Tile c [1,9]; y = Concat a d axis=1": "",
	} {
		file := build(model + "; out y")
		if got := sharing(outline(t, file, onnx.Options{})); got != want {
			t.Errorf("%s\nshares %q, want %q", model, got, want)
		}
		if got := sharing(outline(t, file, onnx.Options{Plain: true})); got != "" {
			t.Errorf("%s\nshares %q when plain", model, got)
		}
	}
}

func TestPiecesAreNotContiguousUnderASymbolicBatch(t *testing.T) {
	model := build("in x f32[n,4]; a = MatMul x f32[4,4]; b = MatMul x f32[4,4]; y = Concat a b axis=1; out y")
	if got := sharing(outline(t, model, onnx.Options{Dims: dims{"n": 1}})); got != "" {
		t.Errorf("shares %q, which is wrong once n is set to 2", got)
	}
}

// The verifier takes views as given. This runs random models on their views,
// each element a label of its history, and checks what every stage reads.
func TestViewsKeepEveryValue(t *testing.T) {
	joined := 0
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 1))
		source, want := "in t0 f32[2]", map[string][]string{"t0": {"x", "y"}}
		const nodes = 12
		for i := 1; i <= nodes; i++ {
			name := fmt.Sprint("t", i)
			a, b := fmt.Sprint("t", i-1-rng.IntN(min(i, 2))), fmt.Sprint("t", i-1-rng.IntN(min(i, 5)))
			op := []string{"Relu", "Relu", "Trilu", "Trilu", "Identity", "Concat", "Concat"}[rng.IntN(7)]
			source += fmt.Sprintf("; %s = %s %s", name, op, a)
			switch op {
			case "Identity":
				want[name] = want[a]
			case "Concat":
				source, want[name] = source+" "+b+" axis=0", slices.Concat(want[a], want[b])
			default:
				for j := range want[a] {
					want[name] = append(want[name], fmt.Sprint(name, ".", j))
				}
			}
			if i == nodes || rng.IntN(10) == 0 {
				source += "; out " + name
			}
		}

		p, memory := outline(t, build(source), onnx.Options{}), map[string][]string{}
		for _, b := range p.Buffers {
			memory[b.Name] = make([]string, b.Size/4)
		}
		for _, b := range p.Buffers {
			if b.View != "" {
				memory[b.Name] = memory[b.View][b.ViewOffset/4:][:b.Size/4]
			}
		}
		check := func(name, when string) {
			if !slices.Equal(memory[name], want[name]) {
				t.Fatalf("%s\n%s, %s holds %v, want %v", source, when, name, memory[name], want[name])
			}
		}
		copy(memory["t0"], want["t0"])
		for _, s := range p.Stages {
			if len(s.Writes) == 0 {
				joined += strings.Count(s.Op, "Concat")
				continue
			}
			for _, name := range s.Reads {
				check(name, "at "+s.Name)
			}
			copy(memory[s.Writes[0]], want[s.Writes[0]])
			for _, name := range s.Reads {
				if s.Op != "Relu" {
					check(name, "as "+s.Name+" writes")
				}
			}
		}
		for _, b := range p.Buffers {
			if b.Role == plan.Output {
				check(b.Name, "at the end")
			}
		}
	}
	if joined < 100 {
		t.Errorf("only %d concatenations became views", joined)
	}
}
