package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
)

// liveFile puts the stages on line 3.
func liveFile(top, buffers, stages string) string {
	return fmt.Sprintf("%s\nbuffers: {%s}\nstages: [%s]", top, buffers, stages)
}

func TestLiveMistakes(t *testing.T) {
	const (
		halves = "x: 8, lo: {view: x, size: 4}, hi: {view: x, offset: 4, size: 4}"
		skipX  = "{name: a, optional: true, writes: x}, "
		fill   = "{name: a, writes: x}, "
	)
	for _, c := range []struct{ top, buffers, stages, want string }{
		{"", "x: 8", fill + "{name: b, writes: x@-1}", `3:50: stage "b" writes "x" of an earlier frame`},
		{"", "x: 8", fill + "{name: b, reads: x@-33}", "3:49: stage \"b\" reads \"x\" from further back than the limit of 32"},
		{"", "x: 8", fill + "{name: b, reads: x@-99999999999999999999}", "limit of 32"},
		{"", "x: 8", fill + "{name: b, reads: [x, x@1]}", "the previous frame's is x@-1"},
		{"", "x: {size: 8, role: state}", "{name: b, reads: x@-1}", "3:27: stage \"b\" reads an earlier frame of \"x\", but state"},
		{"", "x: {size: 8, role: external, slots: 2}", "{name: b, reads: x@-1}", "external"},
		{"", "x: 8", "{name: b, reads: x@-1}", "which no stage writes"},
		{"", halves, "{name: a, writes: lo}, {name: b, reads: x@-1}", "its bytes [4, 8)"},
		{"", "x: 8", "{name: a, reads: x@-1, writes: x, inplace: {x: x@-1}}", "never written again"},
		{"", "x: {size: 100, role: input}", "{use: blur.yaml, bind: {in: x@-1}}", `3:38: "blur.in" cannot be a view of an earlier frame of "x"`},

		{"", "x: 8", skipX + "{name: b, reads: x}", `3:65: stage "b" reads "x", which holds another buffer's data`},
		{"", "x: 8", skipX + "{name: b, optional: true, reads: x}", "role: state"},
		{"", "x: 8", skipX + "{name: b, optional: a, reads: x@-1}", `give "x" clear: true for zeros, or role: state to keep its last value, which is then read without @`},
		{"", "x: {size: 8, role: output}", skipX, "2:11: the caller is handed"},
		{"", halves, "{name: a, writes: lo}, {name: c, optional: true, writes: hi}, {name: b, reads: x}", `stage "c" is skipped`},
		{"", "", "{optional: true, stages: [{name: a}]}", "needs a name for its switch"},
		{"", "", "{optional: s, stages: [{name: a, optional: true}]}", "a stage has only one"},
		{"", "", "{name: a, optional: frame % 3 == 0}", "3:30: optional takes the name of a switch"},
		{"", "", "{name: a, optional: 3}", "not the condition"},

		{"workers: w", "x: {size: 8, role: output}", "{name: a, stream: w, writes: x}", `3:39: stage "a" on the worker "w" writes "x", which is device`},
		{"workers: w", "", "{name: a, stream: w, workspace: {device: 8}}", "cannot have device workspace"},
		{"workers: [Host]", "", "{name: a}", "1:11: \"Host\" is the launching thread"},
		{"workers: a, b", "", "{name: a}", "needs brackets"},

		{"", "x: {size: 8, role: state, slots: 2}", "{name: a, reads: x}", "2:44: \"x\" has the key slots"},
		{"", "x: {size: 8, role: external, slots: 1025}", "{name: a, reads: x}", "from 1 to 1024"},
		{"", "x: {size: 8, role: external, slots: 0}", "{name: a, reads: x}", "at least 1"},
		{"", "x: {size: 2^60, role: external, slots: 8}", "{name: a, reads: x}", "too large"},
		{"frames: 3", "x: {size: 8, role: external, slots: 2}, o: {view: x, size: 8, role: output}", fill, "may write before it is taken"},
		{"unified: jetson", "", "{name: a}", `1:10: unified "jetson": unknown param`},

		{"", "x: 8, y: {size: 4, role: output}", fill + "{name: b, copy: {from: x, to: y}}", "3:48: stage \"b\" copies the 8 bytes"},
		{"", "x: {size: 8, role: output}", fill + "{name: b, copy: {from: x, to: x@-0}}", "overlap"},
		{"", "x: 8", fill + "{name: b, copy: {from: x, to: x@-1}}", "can only be read"},
		{"", "x: {size: 8, role: output}", fill + "{name: b, copy: {from: x}}", "needs both from and to"},
		{"", "x: 8, y: {size: 8, role: output}", fill + "{name: b, copy: {from: x, to: y}, workspace: {host: 1}}", "no use for this workspace"},
	} {
		_, err := read(t.Context(), liveFile(c.top, c.buffers, c.stages), Options{})
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "\np.yaml") {
			t.Errorf("%s\ngives %s\nwant only %s", c.stages, got, c.want)
		}
	}
}

func TestLiveWarnings(t *testing.T) {
	const (
		pinned = "x: {size: 8, memory: pinned}"
		halves = "x: 8, lo: {view: x, size: 4}, hi: {view: x, offset: 4, size: 4}"
		toHost = "{name: a, writes: x}, {name: b, stream: host, reads: x}"
	)
	for _, c := range []struct{ top, buffers, stages, want string }{
		{"frames: 2", pinned, toHost, `to run stage "b"; give that stage a stream that workers lists`},
		{"frames: 2", pinned, "{name: first}, " + toHost + ", {name: last, stream: host}", `to run stage "b"`},
		{"frames: 1", pinned, toHost, ""},
		{"frames: 2", pinned, toHost + ", {name: tail}", ""},
		{"frames: 2", pinned, "{name: a, stream: host, writes: x}, {name: b, reads: x}", ""},
		{"", pinned, "{name: a, writes: x}, {name: b, stream: cpu0, reads: x}", "add workers: [cpu0]"},
		{"workers: cpu0", pinned, "{name: a, writes: x}, {name: b, stream: cpu0, reads: x}", ""},
		{"", "x: 8", "{name: a, writes: x}, {name: b, stream: cpu0, reads: x}", ""},
		{"workers: psot", "", "{name: a, stream: post}", `did you mean "post"`},
		{"frames: 2", "x: {size: 8, role: external, slots: 2}, o: {view: x, size: 8, role: output}", "{name: a, writes: x}", ""},

		// Each of these reads is certain to find its bytes written.
		{"", "x: 8", "{name: a, optional: s, writes: x}, {name: b, optional: s, reads: x}", ""},
		{"", "x: {size: 8, clear: true}", "{name: a, optional: s, writes: x}, {name: b, reads: [x, x@-1]}", ""},
		{"", "x: 8", "{name: a, writes: x}, {name: c, optional: s, writes: x}, {name: b, reads: x}", ""},
		{"", halves, "{name: a, writes: lo}, {name: c, optional: s, writes: hi}, {name: b, optional: s, reads: x}", ""},
		{"", "x: 8", "{name: a, reads: x@-1, writes: x}", ""},
	} {
		g, err := read(t.Context(), liveFile(c.top, c.buffers, c.stages), Options{})
		if err != nil {
			t.Fatalf("%s: %v", c.stages, err)
		}
		wantWarning(t, c.stages, g.Warnings().Error(), c.want)
	}
}

func TestLiveKeysReachThePlan(t *testing.T) {
	p := outline(t, `rotate: yes
workers: [post]
buffers:
  pool: {size: 8, role: external, slots: 3}
  x: {size: 8, clear: true}
  x@-2: {size: 8, role: input}
  y: {size: 8, role: output, memory: pinned}
stages:
  - {name: a, optional: true, reads: [pool, x@-2, x@-1, x@-1], writes: x}
  - {name: b, copy: {from: x@-3, to: y}}
  - {optional: late, stages: [{name: c, stream: post, reads: y}]}`, Options{})
	a, b, c := p.Stages[0], p.Stages[1], p.Stages[2]
	got := fmt.Sprintln(p.Rotate, p.Workers, p.Buffers[0].Slots, a.Optional, a.Reads, a.History, *b.Copy, b.History, b.Writes, c.Optional)
	if want := "true [post] 3 a [pool x@-2] [{x 1}] {x 3 y} [{x 3}] [y] late\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestUnifiedBudgetsAddUp(t *testing.T) {
	for budget, want := range map[string]int64{
		"device: 5": 5, "device: 5, pinned: 2, host: 1": 8, "device: 5, pinned: 2, total: 6": 6, "device: 5, total: 9": 5, "total: 9": 9,
		"device: 2^63 - 1, pinned: 2^63 - 1": 1<<63 - 1,
	} {
		got := outline(t, "unified: 1\nbudget: {"+budget+"}\nstages: [{name: a}]", Options{}).Budget
		if got != (plan.Budget{Total: got.Total}) || *got.Total != want {
			t.Errorf("%s: got %+v with a total of %d, want only a total of %d", budget, got, *got.Total, want)
		}
	}
}

func TestAnOpaqueUseMayComeAfterAStage(t *testing.T) {
	const stages = "{use: blur.yaml, opaque: true, workspace: {}, after: first, bind: {in: x}}, {name: first, stream: side}"
	if p := outline(t, liveFile("", "x: {size: 100, role: input}", stages), Options{}); fmt.Sprint(p.Stages[1].Name, p.Stages[1].After) != "blur[first]" {
		t.Errorf("got\n%s", p.Bytes())
	}
}

func TestAUseWithoutItsHookSaysSo(t *testing.T) {
	for _, use := range []string{"{use: m.onnx}", "{use: blur.yaml, opaque: true, bind: {in: x}}"} {
		_, err := read(t.Context(), liveFile("", "x: {size: 100, role: input}", use), Options{})
		if !strings.Contains(fmt.Sprint(err), "planner/load") {
			t.Errorf("%s: got %v", use, err)
		}
	}
}
