package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/graph/diag"
)

var usable = map[string]string{
	"blur.yaml": `params: {n: 100}
buffers:
  in: {size: n, role: input}
  out: {size: n, role: output}
stages: [{name: blur, reads: in, writes: out, workspace: {device: n / 2}}]`,
	"timed.yaml":   "stages: [{name: a, time: 1ms}, {name: b, time: 1ms}]",
	"t.times.yaml": "stages: {g: {time: 9ms}}",
	"there.yaml":   "stages: [{use: back.yaml}]",
	"back.yaml":    "stages: [{use: there.yaml}]",
	"broken.yaml":  "stages:\n\t- name: a",
	"m.onnx":       "",
}

func read(ctx context.Context, text string, o Options) (*graph.Graph, error) {
	return readAmong(ctx, usable, text, o)
}

// readAmong reads a pipeline that has the given files beside it.
func readAmong(ctx context.Context, files map[string]string, text string, o Options) (*graph.Graph, error) {
	file, err := Parse("p.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	o.ReadFile = func(path string) ([]byte, error) {
		if text, found := files[path]; found {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}
	return file.Graph(ctx, o)
}

func outline(t *testing.T, text string, o Options) *plan.Plan {
	t.Helper()
	g, err := read(t.Context(), text, o)
	if err != nil {
		t.Fatalf("%v\nin\n%s", err, text)
	}
	return g.Outline()
}

// brief lists the stages, then the buffers with their sizes.
func brief(p *plan.Plan) string {
	var words []string
	for _, s := range p.Stages {
		words = append(words, s.Name)
	}
	for _, b := range p.Buffers {
		words = append(words, fmt.Sprint(b.Name, "=", b.Size))
	}
	return strings.Join(words, " ")
}

func asUTF16(t *testing.T, text string) string {
	t.Helper()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return wide
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = `buffers:
  a: {size: 10, memory: pinned}
  b: {size: 10, memory: pinned, role: output}
stages:
  - {name: first, writes: [a]}
  - {name: second, stream: host, reads: [a], writes: [b]}
`
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	want := string(outline(t, clean, Options{}).Bytes())
	for name, text := range map[string]string{
		"byte-order mark":     "\uFEFF" + clean,
		"UTF-16":              asUTF16(t, clean),
		"CRLF":                swap("\n", "\r\n"),
		"no last newline":     strings.TrimSpace(clean),
		"blank lines":         "\n\n" + swap("\n", "  \n\n"),
		"tabs between values": swap(", ", ",\t", "}\n", "}\t# remark\n"),
		"document markers":    "---\n" + clean + "...\n---\n",
		"quoted numbers":      swap("10", `"10"`),
		"leading zero":        swap("10", "010"),
		"letter case":         swap("pinned", "PINNED", "output", "Output", "host", "CPU", "size", "Size", "stages", "STAGES"),
		"no brackets":         swap("[", "", "]", ""),
		"empty values":        "params:\nbudget:\nframes:\n" + swap("name: first", "name: first, reads: , after: [], workspace: ") + "  -\n",
		"anchors and merges":  swap("a: {", "a: &base {", "b: {size: 10, memory: pinned", "b: {<<: *base", "writes: [a]", "writes: &list [a]", "reads: [a]", "reads: *list"),
	} {
		if got := string(outline(t, text, Options{}).Bytes()); got != want {
			t.Errorf("%s gives\n%s", name, got)
		}
	}
}

func TestWhatFilesDeclare(t *testing.T) {
	const stage = "\nstages: [{name: s, writes: b}]"
	for text, want := range map[string]string{
		"stages: [{name: no}, {name: 1, after: no}, {name: 1.0}, {name: null}, {name: étape}]":                                "no 1 1.0 null étape",
		"params: {größe: 3}\nbuffers: {b: größe KiB}" + stage:                                                                 "s b=3072",
		"params: {a: c * 2, c: 4}\nbuffers: {b: {shape: ['max(a, c)', 3], dtype: HALF}}" + stage:                              "s b=48",
		"buffers: {b: {shape: [3, 3], dtype: u2}}" + stage:                                                                    "s b=3",
		"buffers: {b: {shape: [3, 3], dtype: i4}}" + stage:                                                                    "s b=5",
		"buffers: {b: {shape: [3, 100], dtype: f32, pitch: 256}}" + stage:                                                     "s b=1536",
		"buffers: {b: {shape: [], dtype: f64}}" + stage:                                                                       "s b=8",
		"params: {record: 12}\nbuffers: {b: {shape: [2], dtype: record * 2}}" + stage:                                         "s b=48",
		"buffers: {b: 1, unused: 2}" + stage:                                                                                  "s b=1",
		"stages: [{name: s$i.$j, repeat: {i: 3, j: i}}]":                                                                      "s1.0 s2.0 s2.1",
		"stages: [{name: $$$(i * 10), repeat: {i: 4}, when: i % 2}]":                                                          "$10 $30",
		"stages: [{repeat: {i: 2}, buffers: {b$i: i + 1}, stages: [{repeat: {j: 2}, stages: [{name: s$i$j, writes: b$i}]}]}]": "s00 s01 s10 s11 b0=1 b1=2",
		"buffers: {x: {size: 8, role: input}}\nstages: [{use: blur.yaml, params: {n: 8}, bind: {in: x}}]":                     "blur.blur x=8 blur.in=8 blur.out=8 blur.blur:device=4",
	} {
		if got := brief(outline(t, text, Options{})); got != want {
			t.Errorf("%s\ngives %s\nwant  %s", text, got, want)
		}
	}
}

func TestSetOverridesTheProfileOverridesTheParams(t *testing.T) {
	const text = "params: {a: 1, b: 2, c: 3, sum: a + b + c}\nprofiles: {edge: {b: 20, c: 30}}\nbuffers: {x: sum}\nstages: [{name: s, writes: x}]"
	if got := brief(outline(t, text, Options{Profile: "edge", Set: []Override{{"c", "a * 300"}}})); got != "s x=321" {
		t.Error(got)
	}
	for want, o := range map[string]Options{`the file has [edge]`: {Profile: "egde"}, `did you mean "sum"`: {Set: []Override{{"sun", "1"}}}} {
		if _, err := read(t.Context(), text, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}

func TestEachMistakeGivesOneMessageAtItsPlace(t *testing.T) {
	const stage, input = "\nstages: [{name: s, writes: b}]", "buffers: {x: {size: 8, role: input}}\nstages:\n  - "
	for _, c := range []struct{ text, place, says string }{
		{"", "p.yaml:1:1", "empty"},
		{"name: p", "p.yaml:1:1", "no stages"},
		{"version: 3\nnovelty: 1", "p.yaml:1:10", "version 3, from a later wsplan"},
		{"stages:\n  - name: a\n\t- name: b", "p.yaml:3:1", "tab"},
		{"My pipeline\nstages: [{name: a}]", "p.yaml:2:1", "put # before a title"},
		{"stages: [{name: a}]\n---\nstages: [{name: b}]", "p.yaml:3:1", "second YAML document"},
		{"stages:\n<<<<<<< HEAD\n  - name: a\n=======", "p.yaml:2:1", "merge-conflict"},
		{"stages: [{name: caf\xe9}]", "p.yaml:1:1", "save the file as UTF-8"},
		{"```yaml\nstages: [{name: a}]\n```", "p.yaml:1:1", "Markdown fence"},
		{"name:\u00a0p\nstages: [{name: a}]", "p.yaml:2:1", "line 1 holds a no-break space"},
		{"stages: {name: a}", "p.yaml:1:9", "a dash before each"},
		{"stages: [{name: a, name: b}]", "p.yaml:1:20", "given twice"},
		{"stages: [{name: a}, {name: a}]", "p.yaml:1:28", "two stages"},
		{"stages: [{name: a, strem: b}]", "p.yaml:1:20", `did you mean "stream"`},
		{"stages: [{name: a, workspace: 4KiB}]", "p.yaml:1:31", "{device: 4KiB}"},
		{"sync: redy\nstages: [{name: a}]", "p.yaml:1:7", `did you mean "ready"`},
		{"sync: budget\nstages: [{name: a}]", "p.yaml:1:7", "no budget"},
		{"params: {a: 1, c: 2}\nbuffers: {b: {shape: [max(a, c), 3], dtype: u8}}" + stage, "p.yaml:2:23", "put quotes around"},
		{"buffers: {b: {size: 1,5GB}}" + stage, "p.yaml:1:23", "comma"},
		{"buffers:\n  b: 1,5GB" + stage, "p.yaml:2:6", "comma"},
		{"buffers: {b: {size:4}}" + stage, "p.yaml:1:15", "space after its colon"},
		{"buffers: {b: {size: }}" + stage, "p.yaml:1:21", "no value"},
		{"buffers: {b: -1}" + stage, "p.yaml:1:14", "negative"},
		{"buffers: {b: {shape: [2], dtype: flaot32}}" + stage, "p.yaml:1:34", `did you mean "float32"`},
		{"buffers: {b: {size: 1, align: 48}}" + stage, "p.yaml:1:31", "power of two"},
		{"params: {width: 1}\nbuffers: {b: widht}" + stage, "p.yaml:2:14", `did you mean "width"`},
		{"params: {a: c, c: a}\nbuffers: {b: a}" + stage, "p.yaml:1:19", "in terms of itself"},
		{"stages: [{name: s$i, repeat: {i: 3}, workspace: {device: 1 / (2 - i) * 2}}]", "p.yaml:1:58", "in the repetition i = 2"},
		{"stages: [{name: s, repeat: {i: 2}}]", "p.yaml:1:17", "two stages"},
		{"stages: [{use: gone.yaml}]", "p.yaml:1:16", "there is no file gone.yaml"},
		{"stages: [{use: there.yaml}]", "back.yaml:1:16", "there.yaml -> back.yaml -> there.yaml"},
		{"stages: [{use: broken.yaml}]", "broken.yaml:2:1", "p.yaml:1:16: in the use of broken.yaml"},
		{input + "{use: blur.yaml}", "p.yaml:3:11", `"in" of the used file is unbound`},
		{input + "{use: blur.yaml, bind: {in: x}}", "p.yaml:3:33", "100 bytes, not 8"},
		{input + "{use: blur.yaml, params: {n: 8}, bind: {inn: x}}", "p.yaml:3:45", `did you mean "in"`},
		{"buffers: {x: {size: 7, role: input}}\nstages: [{use: blur.yaml, as: soft, params: {n: 7}, bind: {in: x}}]", "blur.yaml:5:67", "p.yaml:2:16: in the use of blur.yaml as soft"},
	} {
		_, err := read(t.Context(), c.text, Options{})
		if list, _ := errors.AsType[diag.List](err); len(list) != 1 || list[0].Pos.String() != c.place || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s\ngives %v\nwant  %s: ... %s", c.text, err, c.place, c.says)
		}
	}
}

func TestAllMistakesComeInOnePass(t *testing.T) {
	_, err := read(t.Context(), `order: random
buffers:
  decoded: 4M
  resized: 10 / 3
stages:
  - {name: decode, writes: decoded, stram: copy}
  - {name: resize, reads: decodd, writes: resized}
  - {name: show, after: resise}
`, Options{})
	list, _ := errors.AsType[diag.List](err)
	var lines []int
	for _, m := range list {
		lines = append(lines, m.Pos.Line)
	}
	if fmt.Sprint(lines) != "[1 3 4 6 7 8]" {
		t.Error(err)
	}
}

func TestCancellingStopsTheExpansion(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := read(ctx, "stages: [{name: s$i, repeat: {i: 200000}}]", Options{}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
