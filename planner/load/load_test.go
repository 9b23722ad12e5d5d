package load_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph/pipeline"
	"github.com/wsplan/wsplan/planner/load"
)

const ends = "in: {size: 256, role: input}, out: {size: 256, role: output}"

var files = map[string]string{
	// At most two of the temps are live at once.
	"chain.yaml": "params: {n: 1024}\nbuffers: {" + ends + ", a: n, b: n, c: n}\n" +
		"stages: [{name: p, reads: in, writes: a}, {name: q, reads: a, writes: b}, {name: r, stream: aux, reads: b, writes: c}, {name: s, reads: c, writes: out}]",
	"state.yaml": "buffers: {" + ends + ", h: 512, t: {size: 256, memory: pinned}, k: {size: 256, role: state}}\n" +
		"stages: [{name: p, reads: [in, k, h@-1], writes: [h, t, out]}, {name: q, reads: [h, t, out], writes: k}]",
	"reshape.yaml": "buffers: {in: {size: 256, role: input}, t: {shape: [8, 8], dtype: f32}, out: {view: t, shape: [64], dtype: f32, role: output}}\n" +
		"stages: [{name: p, reads: in, writes: t}]",
	"nested.yaml": "buffers: {" + ends + ", m: 256}\n" +
		"stages: [{use: chain.yaml, as: i, opaque: true, bind: {in: in, out: m}}, {use: chain.yaml, as: j, params: {n: 256}, bind: {in: m, out: out}}]",
	"switch.yaml": "buffers: {" + ends + "}\nstages: [{name: p, reads: in, writes: out}, {name: q, optional: true}]",
	"cpu.yaml":    "buffers: {" + ends + "}\nstages: [{name: p, reads: in, writes: out}, {name: q, stream: host}]",
	"typo.yaml":   "buffers: {" + ends + "}\nstages: [{name: p, reads: inn, writes: out}]",
}

func outline(t *testing.T, text string) (*plan.Plan, error) {
	t.Helper()
	file, err := pipeline.Parse("p.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	g, err := load.Graph(t.Context(), file, pipeline.Options{ReadFile: func(path string) ([]byte, error) {
		if text, known := files[path]; known {
			return []byte(text), nil
		}
		return os.ReadFile("../../testdata/onnx/" + path)
	}})
	if err != nil {
		return nil, err
	}
	return g.Outline(), nil
}

// brief lists each stage with its uses, and then the roots.
func brief(p *plan.Plan) (text string) {
	for _, s := range p.Stages {
		text += fmt.Sprint(s.Name, "/", s.Stream, s.Reads, s.History, s.Writes, s.Optional, " ")
	}
	for _, b := range p.Buffers[2:] {
		if b.View == "" {
			text += fmt.Sprint(b.Name, "=", b.Size, b.Params, " ")
		}
	}
	return text
}

func TestUses(t *testing.T) {
	for use, want := range map[string]string{
		"chain.yaml, opaque: true, optional: true":         `optional stage "u" is skipped`,
		"chain.yaml, optional: true":                       `the switch "u" is on`,
		"chain.yaml, stream: s":                            "u.p/s[u.in] [] [u.a] u.q/s[u.a] [] [u.b] u.r/aux[u.b] [] [u.c] u.s/s",
		"chain.yaml, opaque: true, stream: s":              "u/s[u.in] [] [u.out] u:device=2048 [] ",
		"chain.yaml, opaque: true, params: {n: 4 * big}":   "u/main[u.in] [] [u.out] u:device=8192 [big] ",
		"chain.yaml, opaque: true, workspace: {device: 9}": "u/main[u.in] [] [u.out] u:device=9 [] ",
		"chain.yaml, opaque: true, workspace: ~":           "u/main[u.in] [] [u.out] u:device=2048 [] ",
		"state.yaml, opaque: true":                         "u/main[u.in u.k] [{u.h 1}] [u.h u.out u.k] u.h=512 [] u.k=256 [] u:pinned=256 [] ",
		"reshape.yaml, opaque: true":                       "u/main[u.in] [] [u.t] ",
		"nested.yaml, opaque: true":                        "u/main[u.i.in] [] [u.j.out] u:device=2304 [] ",

		"chain.yaml, workspace: {device: 9}":   "add opaque: true",
		"switch.yaml, opaque: true":            `its stage "u.q" is optional`,
		"cpu.yaml, opaque: true":               `its stage "u.q" is the CPU's`,
		"typo.yaml, opaque: true":              `typo.yaml:2:27: stage "u.p" reads "u.inn"`,
		"resnet50_dynamic.onnx":                "p.yaml:3:16: cannot use \"resnet50_dynamic.onnx\": input \"input\" has a symbolic dimension",
		"chain.yaml, weights: each":            "only if its file is an ONNX model",
		"unet.onnx, shapes: {input: [1, big]}": `input "input" as [1 big]`,
		"unet.onnx, shapes: {y: 'f32[2]'}":     `shapes: {name: "SHAPE"}`,
		"unet.onnx, cache: {x: y}":             `cache: {"input": "output"}`,
		"unet.onnx, params: {batch: 1}":        "params: {name: N}",
	} {
		p, err := outline(t, "params: {big: 1024}\nbuffers: {"+ends+"}\nstages: [{use: "+use+", as: u, bind: {in: in, out: out}}]")
		got := fmt.Sprint(err)
		if err == nil {
			got = brief(p)
		}
		if !strings.Contains(got, want) || strings.HasSuffix(want, " ") && got != want {
			t.Errorf("%s\ngot  %s\nwant %s", use, got, want)
		}
	}
}

func TestUsesOfOneModelCountItsWeightsOnce(t *testing.T) {
	p, err := outline(t, `params: {n: 2}
stages:
  - repeat: {i: 3}
    buffers: {x$i: {shape: [n + i, 3, 224, 224], dtype: f32, role: input}}
    stages: [{use: resnet50_dynamic.onnx, as: net$i, opaque: i, params: {batch: n + i}, bind: {input: x$i}}]`)
	if err != nil {
		t.Fatal(err)
	}
	var external int64
	var output plan.Buffer
	for _, b := range p.Buffers {
		if b.Role == plan.External {
			external += b.Size
		}
		if b.Name == "net2.output" {
			output = b
		}
	}
	if output.Size != 4*4000 || !slices.Equal(output.Params, []string{"n"}) {
		t.Errorf("net2.output is %+v, want 4 rows that come from n", output)
	}
	if external != 102_121_920 {
		t.Errorf("the weights take %d bytes", external)
	}
}

func TestPrefillAndStepShareWeightsAndCache(t *testing.T) {
	p, err := outline(t, `
buffers:
  tokens: {shape: [1, 8], dtype: i64, role: input}
  token: {shape: [1, 1], dtype: i64, role: input}
stages:
  - {use: &model ../onnx_rules/decoder.onnx, as: prefill, weights: each, cache: &cache {past.*: present.*},
     params: {seq: 8, past: 64, total: 8}, bind: {tokens: tokens, mask: tokens}}
  - {use: *model, as: step, weights: each, cache: *cache,
     params: {seq: 1, past: 64, total: 8}, bind: {tokens: token, mask: tokens, present.0.key: prefill.present.0.key}}`)
	if err != nil {
		t.Fatal(err)
	}
	var own []string
	for _, b := range p.Buffers {
		if b.Role == plan.State && b.View == "" && strings.HasPrefix(b.Name, "step.") {
			own = append(own, b.Name)
		}
	}
	if len(own) != 7 || own[0] != "step.present.0.value" {
		t.Errorf("the second use has the state %q, want only the 7 caches that it does not bind", own)
	}
}

func TestATrustedSizeIsAWarningAtTheUse(t *testing.T) {
	file, err := pipeline.Parse("p.yaml", []byte("stages: [{use: a.onnx}, {use: a.onnx, as: b}]"))
	if err != nil {
		t.Fatal(err)
	}
	g, err := load.Graph(t.Context(), file, pipeline.Options{
		ReadFile: func(string) ([]byte, error) { return nil, nil },
		Import: func(context.Context, []byte, pipeline.ModelOptions) (pipeline.ImportedModel, error) {
			return pipeline.ImportedModel{YAML: []byte("stages: [{name: p}]"), Warnings: []string{"y is trusted"}}, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	if w := g.Warnings(); len(w) != 1 || w[0].String() != "p.yaml:1:16: warning: y is trusted" {
		t.Errorf("got %v", w)
	}
}
