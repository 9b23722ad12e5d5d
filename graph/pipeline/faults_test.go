package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
)

var usedFiles = map[string]string{
	"blur.yaml":  "buffers: {in: {size: 8, role: input}, out: {size: 8, role: output}}\nstages: [{name: blur, reads: in, writes: out}]",
	"offer.yaml": "buffers: {in: {size: 8, role: input}, out: {size: 8, role: output}}\nstages: [{name: relu, reads: in, writes: out, inplace: {out: in}}]",
	"wipe.yaml":  "buffers: {in: {size: 8, role: input}, out: {size: 8, role: output, clear: true}}\nstages: [{name: sum, reads: in, writes: out, inplace: {out: in}}]",
	"twice.yaml": "buffers: {in: {size: 8, role: input}, t: 8, out: {size: 8, role: output}}\n" +
		"stages: [{name: a, reads: in, writes: t}, {name: b, reads: t, writes: out}, {name: c, reads: in}]",
	"apart.yaml": "buffers: {in: {size: 8, role: input}, t: 8, out: {size: 8, role: output}}\nstages: [{name: a, reads: in, writes: t}, {name: b, reads: t, writes: out}]",
	"two.yaml":   "buffers: {in: {size: 8, role: output}, out: {size: 8, role: output}}\nstages: [{name: a, writes: in}, {name: b, writes: out}]",
	"wrap.yaml":  "buffers: {in: {size: 8, role: input}, out: {size: 8, role: output}}\nstages: [{use: blur.yaml, bind: {in: in, out: out}}]",
	"gap.yaml":   "buffers: {t: 8, lo: {view: t, size: 4}}\nstages: [{name: a, writes: lo, time: 1ms}, {name: b, reads: t, time: 1ms}]",
	"late.yaml":  "buffers: {m: {size: 8, role: output}}\nstages: [{name: read, reads: m}, {name: write, writes: m}]",
	"outer.yaml": "buffers: {m: {size: 8, role: state}}\nstages: [{name: old, reads: m}, {use: late.yaml, as: l, bind: {m: m}}]",
	"state.yaml": "buffers: {m: {size: 8, role: state}}\nstages: [{name: read, reads: m}, {name: write, writes: m}]",
}

// outcome returns a pipeline's launch order, and its warnings without its notes.
func outcome(t *testing.T, buffers, stages string) (order, warnings string) {
	t.Helper()
	g, err := readAmong(t.Context(), usedFiles, fmt.Sprintf("buffers: {%s}\nstages: [%s]", buffers, stages), Options{})
	if err != nil {
		t.Fatalf("%s: %v", stages, err)
	}
	for _, s := range g.Outline().Stages {
		order += " " + s.Name
	}
	for _, m := range g.Warnings() {
		if !strings.HasPrefix(m.Text, "note:") {
			warnings += m.Text + "\n"
		}
	}
	return order[1:], warnings
}

func wantWarning(t *testing.T, stages, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("%s\nwarns %q, want %q", stages, got, want)
	}
}

const cleared = "x: {size: 8, clear: true}, lo: {view: x, size: 4}, hi: {view: x, offset: 4, size: 4}"

func TestAReaderWaitsForItsOnlyWriter(t *testing.T) {
	const late = "{use: late.yaml, as: l, bind: {m: x}}"
	for _, c := range []struct{ buffers, stages, order, warning string }{
		{"x: {size: 8, role: state}", late, "l.write l.read", ""},
		{"x: {size: 8, role: input}", late, "l.write l.read", ""},
		{"x: 8", "{name: first, writes: x}, " + late + ", {name: last, writes: x}", "first l.write l.read last", ""},
		{"x: {size: 8, role: external}", late + ", {use: late.yaml, as: k, bind: {m: x}}", "l.write l.read k.write k.read", ""},
		{"x: {size: 8, role: state}", "{use: outer.yaml, as: o, bind: {m: x}}", "o.old o.l.write o.l.read", ""},
		{"x: {size: 8, role: state}", "{use: state.yaml, as: s, bind: {m: x}}", "s.read s.write", ""},
		{cleared, "{name: a, writes: lo}, {name: b, reads: hi}, {name: c, writes: hi}", "a c b", ""},
		{cleared, "{name: a, writes: lo}, {name: b, reads: hi, writes: hi}", "a b", ""},
		{cleared, "{name: a, writes: lo}, {name: b, reads: x}", "a b", ""},
		{cleared, "{name: a, writes: lo}, {name: b, reads: x}, {name: c, writes: hi}", "a b c", "before a part of it is written"},
		{cleared, "{name: a, writes: lo}, {name: b, reads: hi}, {name: c, writes: hi}, {name: d, writes: hi}", "a b c d", "is not held back"},
		// The writer needs the reader, so the zeros are what is meant.
		{cleared, "{name: a, writes: lo}, {name: b, reads: hi}, {name: c, after: b, writes: hi}", "a b c", "is not held back"},
	} {
		order, warnings := outcome(t, c.buffers, c.stages)
		if order != c.order {
			t.Errorf("%s\nis launched as %s, not %s", c.stages, order, c.order)
		}
		wantWarning(t, c.stages, warnings, c.warning)
	}
}

func TestBindingTwoBuffersToOneIsWarnedOf(t *testing.T) {
	for file, want := range map[string]string{
		"blur":  `"u.in" and "u.out" are bound to the same bytes of "x", so stage "u.blur" works in place`,
		"wrap":  `stage "u.blur.blur" works in place`,
		"wipe":  `stage "u.sum" reads what stage "u.sum" put in "u.out"`,
		"twice": `stage "u.c" reads what stage "u.b" put in "u.out"`,
		"two":   `stage "u.b" writes over what stage "u.a" put in "u.in"`,
		"offer": "", "apart": "",
	} {
		stages := "{name: fill, writes: x}, {use: " + file + ".yaml, as: u, bind: {in: x, out: x}}"
		_, warnings := outcome(t, "x: {size: 8, role: output}", stages)
		wantWarning(t, stages, warnings, want)
	}
	const views = "x: {size: 16, role: state}, a: {view: x, size: 8}, b: {view: x, size: 8, offset: 4}, c: {view: x, size: 8, offset: 8}"
	for stages, want := range map[string]string{
		"{use: offer.yaml, bind: {in: a, out: a}}":                                                "",
		"{use: blur.yaml, bind: {in: a, out: b}}":                                                 "works in place",
		"{use: blur.yaml, bind: {in: a, out: c}}, {use: blur.yaml, as: o, bind: {in: c, out: a}}": "",
	} {
		_, warnings := outcome(t, views, stages)
		wantWarning(t, stages, warnings, want)
	}
}

func TestBytesThatNothingWroteAreWarnedOf(t *testing.T) {
	const views = ", lo: {view: x, size: 4}, hi: {view: x, offset: 4, size: 4}"
	for _, c := range [][3]string{
		{"x: 8", "{name: a, writes: lo}, {name: b, reads: x}", `stage "b" reads bytes [4, 8) of "x"`},
		{"x: 8", "{name: b, reads: x}, {name: a, writes: hi}", `stage "b" reads bytes [0, 4) of "x"`},
		{"x: 8", "{name: a, writes: lo}, {name: b, reads: x, writes: hi}", `stage "b" reads bytes [4, 8) of "x"`},
		{"x: {size: 8, role: output}", "{name: a, writes: lo}", `the caller is handed bytes [4, 8) of "x"`},
		{"x: 8, mid: {view: x, offset: 2, size: 4, role: output}", "{name: a, writes: lo}", `handed bytes [2, 4) of "mid"`},
		{"x: {size: 8, role: output, clear: true}", "{name: a, writes: lo}", ""},
		{"x: {size: 8, role: output}", "{name: a, writes: lo}, {name: b, writes: hi}", ""},
		{"x: 8", "{name: a, writes: lo}, {name: b, reads: lo}", ""},
	} {
		_, warnings := outcome(t, c[0]+views, c[1])
		wantWarning(t, c[1], warnings, c[2])
	}
}

func TestRowDims(t *testing.T) {
	for keys, want := range map[string]string{
		"shape: [2, 5, 3], pitch: 8, row_dims: 2":  "32 16",
		"shape: [2, 5, 3], pitch: 8, row_dims: 3":  "32 32",
		"shape: [2, 5, 3], pitch: 8, row_dims: 1":  "80 8",
		"shape: [2, 5, 3], pitch: 8, row_dims: 4":  "row_dims is 4, but the shape has 3 dimensions",
		"shape: [2, 5, 3], row_dims: 2":            "row_dims needs a pitch",
		"shape: [2, 5, 3], pitch: 8, shared: true": "only for state",
	} {
		p, err := read(t.Context(), "buffers: {x: {role: output, dtype: u8, "+keys+"}}\nstages: [{name: a, writes: x}]", Options{})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(p.Outline().Buffers[0].Size, p.Outline().Buffers[0].RowBytes, p.Warnings().Error())
		}
		if !strings.HasSuffix(got, want) && (err == nil || !strings.Contains(got, want)) {
			t.Errorf("%s: got %s, want %s", keys, got, want)
		}
	}
}

func TestATagIsNeverDropped(t *testing.T) {
	for value, refused := range map[string]bool{
		"! debug": true, "!debug ": true, "!MiB 4": true, "&a ! debug": true, "!!binary AQ==": true, "! 'debug'": true,
		"debug != 1": false, "!!int 1": false, "'! is text'": false, "1 # ! a remark\r\n": false,
	} {
		text := "params: {debug: 0}\r\nstages: [{name: é, op: " + value + "}]"
		for _, data := range []string{text, "\ufeff" + text, asUTF16(t, text)} {
			_, err := Parse("p.yaml", []byte(data))
			if refused != (err != nil) || refused && !strings.HasPrefix(err.Error(), "p.yaml:2:24: YAML takes a leading !") {
				t.Errorf("%q: got %v", data, err)
			}
		}
	}
}

func TestAValuePastTheLimitIsNotComputedWith(t *testing.T) {
	text := "params:\n  p0: 3\n"
	for i := range 60 {
		text += fmt.Sprintf("  p%d: p%d * p%[2]d\n", i+1, i)
	}
	_, err := read(t.Context(), text+"stages: [{name: a}]", Options{})
	if err == nil || strings.Contains(err.Error(), "\n") || !strings.Contains(err.Error(), "param p9") {
		t.Errorf("want one message, about p9; got %v", err)
	}
}

func TestNothingThatIsWrittenIsLostWithoutAWord(t *testing.T) {
	for stages, want := range map[string]string{
		"{use: gap.yaml, as: g, opaque: true, workspace: {device: 8}}":  `bytes [4, 8) of "g.t", which nothing has written`,
		"{use: gap.yaml, as: g, opaque: true, workspace: {pinned: 8}}":  `"g" gets no device workspace`,
		"{use: late.yaml, as: g, opaque: true, workspace: {device: 0}}": "",
		"{name: s, workspace: {device: {dtype: f32, parts: {a: 4}}}}":   "a dtype beside parts has no effect",
	} {
		_, warnings := outcome(t, "", stages)
		wantWarning(t, stages, warnings, want)
	}
}

func TestWhenTakesAnyBoolean(t *testing.T) {
	if order, _ := outcome(t, "", "{name: a, when: yes}, {name: b, when: Off}, {name: c, when: 2 > 1}"); order != "a c" {
		t.Errorf("the stages are %s", order)
	}
}

func TestAMeasuredTimeOverridesTheSumOfAnOpaqueUse(t *testing.T) {
	p := outline(t, "times: t.times.yaml\nstages: [{use: timed.yaml, as: f, opaque: true, workspace: {device: 8}}, {use: timed.yaml, as: g, opaque: true, workspace: {device: 8}}]", Options{})
	if summed, measured := *p.Stages[0].TimeNS, *p.Stages[1].TimeNS; summed != 2e6 || measured != 9e6 {
		t.Errorf("the times are %d and %d ns", summed, measured)
	}
}

func TestAnOfferMayNameThisFrame(t *testing.T) {
	for _, stage := range []string{"reads: [keep, x@-0], writes: y, inplace: {y: x@-0}", "reads: [keep, x@-0], writes: y@-0, inplace: {y: x}", "reads: [keep, x], writes: y, inplace: {y@-0: x}"} {
		p := outline(t, "buffers: {keep: {size: 8, role: input}, x: {size: 8, role: input}, y: {size: 8, role: output}}\nstages: [{name: s, "+stage+"}]", Options{})
		if offers := p.Stages[0].InPlace; len(offers) != 1 || offers[0] != (plan.Offer{Out: "y", In: "x"}) {
			t.Errorf("%s: the offers are %v", stage, offers)
		}
	}
}
