package graph_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/graph/pipeline"
)

// build takes YAML, which is the shorter way to write a Spec.
func build(t *testing.T, head, buffers, stages string) (*graph.Graph, error) {
	t.Helper()
	file, err := pipeline.Parse("p.yaml", fmt.Appendf(nil, "%s\nbuffers: {%s}\nstages: [%s]", head, buffers, stages))
	if err != nil {
		t.Fatal(err)
	}
	return file.Graph(t.Context(), pipeline.Options{})
}

// needs writes "b<a" where b depends on a, with ! if at its launch and ' if a is a frame back.
func needs(g *graph.Graph) string {
	var words []string
	stages := g.Outline().Stages
	for i, s := range stages {
		for _, d := range g.Dependencies(i) {
			words = append(words, s.Name+"<"+stages[d.Stage].Name+strings.Repeat("'", d.Back)+map[bool]string{true: "!"}[d.AtLaunch])
		}
	}
	return strings.Join(words, " ")
}

func TestDependenciesFollowTheBytes(t *testing.T) {
	const halves = "x: 8, lo: {view: x, size: 4}, hi: {view: x, offset: 4, size: 4}"
	for name, c := range map[string]struct{ head, buffers, stages, want string }{
		"readers are not ordered": {"", "x: 1", "{name: a, writes: x}, {name: b, reads: x}, {name: c, reads: x}", "b<a c<a"},
		"a write follows readers": {"", "x: 1", "{name: a, writes: x}, {name: b, reads: x}, {name: c, writes: x}", "b<a c<a c<b"},
		"the only writer below":   {"", "x: 1", "{name: a, reads: x}, {name: b, writes: x}", "a<b"},
		"an input's first value":  {"", "x: {size: 1, role: input}", "{name: a, reads: x}, {name: b, writes: x}", "b<a"},
		"disjoint views":          {"", halves, "{name: a, writes: lo}, {name: b, writes: hi}, {name: c, reads: x}, {name: d, reads: hi}", "c<a c<b d<b"},
		"a clear covers the root": {"", strings.Replace(halves, "8", "{size: 8, clear: true}", 1), "{name: a, writes: lo}, {name: b, writes: hi}", "b<a"},
		"host memory":             {"", "x: {size: 1, memory: host}", "{name: a, writes: x}, {name: b, reads: x}", "b<a!"},
		"a host stage":            {"", "", "{name: a}, {name: b, stream: cpu, after: a}", "b<a!"},
		"an empty buffer":         {"", "x: 0", "{name: a, writes: x}, {name: b, reads: x}", "b<a"},
		"state across frames":     {"frames: 2", "x: {size: 1, role: state}", "{name: a, reads: x}, {name: b, writes: x}", "a<b' b<a b<b'"},
		"weights":                 {"frames: 2", "x: {size: 1, role: external}", "{name: a, reads: x}, {name: b, reads: x}", ""},
	} {
		if g, err := build(t, c.head, c.buffers, c.stages); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := needs(g); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSenselessGraphsAreRefused(t *testing.T) {
	const write = "{name: a, writes: x}"
	for says, c := range map[string][2]string{
		"which no stage writes":        {"x: 1", "{name: a, reads: x}"},
		"before anything is in it":     {"x: 1", "{name: a, reads: x, writes: x}"},
		"above all of its several":     {"x: 1", "{name: a, reads: x}, {name: b, writes: x}, {name: c, writes: x}"},
		"is an output, but no stage":   {"x: {size: 1, role: output}", "{name: a}"},
		"cycle: a -> b -> a":           {"", "{name: a, after: b}, {name: b, after: a}"},
		"cycle: a -> b -> d -> a":      {"", "{name: a, after: d}, {name: b, after: a}, {name: c, after: b}, {name: d, after: [c, b]}"},
		"comes after itself":           {"", "{name: a, after: a}"},
		"which is device memory":       {"x: 1", "{name: a, stream: host, writes: x}"},
		"cannot have device workspace": {"", "{name: a, stream: host, workspace: {device: 1}}"},
		"cannot be cleared":            {"x: {size: 1, role: input, clear: true}", write},
		"has only 8":                   {"x: 8, v: {view: x, offset: 6, size: 4}", write},
		"multiple of its alignment 4":  {"x: 8, v: {view: x, offset: 2, shape: [1], dtype: f32}", write},
		"and so of itself":             {"x: {view: y, size: 1}, y: {view: x, size: 1}", write},
		"is not a view":                {"x: {size: 8, offset: 4}", write},
		"f32 needs at least 4":         {"x: {shape: [1], dtype: f32, align: 2}", write},
		"not among its reads":          {"x: 1, y: 1", "{name: a, writes: [x, y], inplace: {x: y}}"},
		"only a part of":               {"x: 8, v: {view: x, size: 4}, y: 4", write + ", {name: b, reads: v, writes: y, inplace: {y: v}}"},
		"different memories":           {"x: 1, y: {size: 1, memory: pinned}", write + ", {name: b, reads: x, writes: y, inplace: {y: x}}"},
		"total of all buffers":         {"x: 2^62, y: 2^62", "{name: a, writes: [x, y]}"},
		"a list needs brackets":        {"x: 1, y: 1", "{name: a, writes: 'x, y'}"},
		"does not fit 63 bits":         {"x: {shape: [2^32, 2^32], dtype: u8}", write},
	} {
		if _, err := build(t, "", c[0], c[1]); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v; want %q", err, says)
		}
	}
}

func TestSpecsFromGoAreCheckedToo(t *testing.T) {
	stages := []graph.Stage{{Name: "a", Writes: []string{"x"}}}
	sized := func(e graph.Extent) graph.Spec {
		return graph.Spec{Buffers: []graph.Buffer{{Name: "x", Extent: e}}, Stages: stages}
	}
	for says, spec := range map[string]graph.Spec{
		"no stages":      {},
		"not a declared": {Stages: stages},
		"frames is -1":   {Frames: -1},
		"unknown order":  {Order: "best"},
		"unknown memory": {Buffers: []graph.Buffer{{Name: "x", Memory: 7}}, Stages: stages},
		"unknown role":   {Buffers: []graph.Buffer{{Name: "x", Role: "result"}}, Stages: stages},
		"negative":       sized(graph.Extent{Size: -1}),
		"needs a dtype":  sized(graph.Extent{Shape: []int64{1}}),
		"63 bits":        sized(graph.Extent{Size: math.MaxInt64}),
	} {
		if _, err := graph.New(spec); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v; want %q", err, says)
		}
	}
}

func TestWarnings(t *testing.T) {
	g, err := build(t, "", "unused: 1, unread: 1, x: 1", "{name: late, reads: x, writes: unread}, {name: early, writes: x}")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`no stage uses "unused"`, `no stage reads "unread"`, `"late" is held back until "early"`} {
		if got := g.Warnings(); len(got) != 3 || !strings.Contains(got.Error(), want) {
			t.Errorf("got %v; want %s", got, want)
		}
	}
}

func TestWarningsOfLikelyRaces(t *testing.T) {
	const halves = "x: {size: 8, role: output}, lo: {view: x, size: 4}, hi: {view: x, offset: 4, size: 4}"
	for want, c := range map[string][2]string{
		`"b" reads "x" before a part of it is written`:     {halves, "{name: a, writes: lo}, {name: b, reads: x}, {name: c, writes: hi}"},
		`clearing "all" at stage "b" wipes what stage "a"`: {halves + ", all: {view: x, size: 8, clear: true}", "{name: a, writes: lo}, {name: b, reads: all, writes: all}"},
		`"main" and "Main" are two streams`:                {"", "{name: a}, {name: b, stream: Main}"},
	} {
		if g, err := build(t, "", c[0], c[1]); err != nil || !strings.Contains(g.Warnings().Error(), want) {
			t.Errorf("no warning that %s: %v", want, err)
		}
	}
}

func TestAnOutputViewOfOneCopyNeedsOneFrame(t *testing.T) {
	for _, role := range []string{"state", "external"} {
		buffers := "sum: {size: 8, role: " + role + "}, latest: {view: sum, size: 8, role: output}"
		if _, err := build(t, "frames: 2", buffers, "{name: a, writes: sum}"); err == nil || !strings.Contains(err.Error(), "next frame in flight") {
			t.Errorf("%s: got %v", role, err)
		}
		if _, err := build(t, "frames: 1", buffers, "{name: a, writes: sum}"); err != nil {
			t.Error(err)
		}
	}
}

func TestManyClearedSlices(t *testing.T) {
	g, err := build(t, "", "x: {size: 5000, role: output}",
		"{repeat: {i: 5000}, buffers: {v$i: {view: x, offset: i, size: 1, clear: true}}, stages: [{name: s$i, writes: v$i}]}")
	if err != nil || fmt.Sprint(g.Outline().Stages[4999].Clears) != "[v4999]" {
		t.Error("the last slice is not cleared by its writer:", err)
	}
}
