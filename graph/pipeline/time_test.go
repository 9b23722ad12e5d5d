package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph"
)

// readWith reads a pipeline that has other.yaml beside it.
func readWith(t *testing.T, text, other string) (*graph.Graph, error) {
	return readAmong(t.Context(), map[string]string{"other.yaml": other}, text, Options{})
}

func costs(p *plan.Plan) string {
	var shown []string
	for _, s := range p.Stages {
		if s.TimeNS == nil {
			shown = append(shown, s.Name+" untimed")
		} else {
			shown = append(shown, fmt.Sprint(s.Name, " ", *s.TimeNS, " ", s.Load, " ", s.Engine, " ", *s.LaunchNS))
		}
	}
	return strings.Join(shown, "; ")
}

func TestTimeAndOfferMistakes(t *testing.T) {
	const fill = "{name: a, writes: x}, "
	for _, c := range []struct{ top, buffers, stages, want string }{
		{"", "", "{name: a, time: 2}", `3:26: time "2" has no unit; write ns, us, ms or s after the number, as in 2ms`},
		{"params: {n: 4}", "", "{name: a, launch: n}", `3:28: launch "n" has no unit`},
		{"deadline: {period: 1/30}", "", "{name: a, time: 0}", `"1/30" has no unit; give it one of ns, us, ms or s, as in 5ms, n * 1.2ms or 1s / 30`},
		{"auto_streams: true", "", "{name: a}", "1:15: auto_streams is the most streams to use, not a switch"},
		{"", "", "{name: a, offload: true}", `unknown key "offload" in a stage; it is a key of a buffer`},
		{"", "x: {size: 8, recompute: true}", fill, `unknown key "recompute" in a buffer; it is a key of a stage`},
		{"", "", "{name: a, time: 1ms - 2ms}", "3:26: time \"1ms - 2ms\" comes to -1ms, which is negative"},
		{"", "", "{name: a, time: 1ms + 1}", "different units"},
		{"", "", "{name: a, time: 8MB / 25GB/s}", "put parentheses around a rate"},
		{"", "", "{name: a, time: 1001s}", "limit of 1000s"},
		{"", "", "{name: a, time: }", "has no value"},
		{"", "", "{name: a, load: 0}", "3:26: load \"0\" comes to 0"},
		{"", "", "{name: a, load: 1.01}", "up to 1"},
		{"", "", "{name: a, load: -1}", "above 0"},
		{"", "", "{name: a, load: 60%}", "percentage"},
		{"", "", "{name: a, engine: uplaod}", `did you mean "upload"`},
		{"", "", "{name: a, stream: host, engine: upload}", `3:42: host stage "a" cannot use`},
		{"", "x: 1ms", fill, "no unit of time belongs here"},
		{"params: {t: 1s}", "", "{name: a$t}", "not whole"},
		{"deadline: {period: 1ms}", "", "{name: a, time: 0}, {name: b}", `1:11: a deadline needs a time for every stage, but there is none for "b"`},
		{"deadline: {period: 33}", "", "{name: a, time: 0}", "1:20: period \"33\" has no unit"},
		{"deadline: {latency: 0}", "", "{name: a, time: 0}", "latency of 0"},
		{"deadline: 33ms", "", "{name: a, time: 0}", "deadline: {period: 33ms}"},
		{"machine: {upload: 50GB}", "", "{name: a}", "1:19: upload \"50GB\" is not a bandwidth"},
		{"machine: {upload: 50Gb/s}", "", "{name: a}", "bits a second"},
		{"machine: {download: 0GB/s}", "", "{name: a}", "above 0"},
		{"machine: {download: 1001TB/s}", "", "{name: a}", "at most 1000TB/s"},
		{"auto_streams: 65", "", "{name: a}", "1:15: auto_streams is 65; the limit is 64"},
		{"", "x: 100, y: 100", fill + "{use: blur.yaml, bind: {in: x, out: y}, time: 1ms}", "add opaque: true"},
		{"", "x: 100, y: 100", fill + "{use: blur.yaml, bind: {in: x, out: y}, opaque: false, after: a}", "add opaque: true"},

		{"", "x: {size: 8, role: input, offload: true}", "{name: a, reads: x}", `2:46: "x" cannot be offloaded: it is an input`},
		{"", "x: {size: 8, role: external, offload: true}", fill, "it is an external"},
		{"", "x: {size: 8, memory: pinned, offload: true}", fill, "in pinned memory already"},
		{"", "x: 8, v: {view: x, size: 4, offload: true}", fill, `put offload on "x"`},
		{"", "x: {size: 8, offload: true}, v: {view: x, size: 4, role: output}", fill, `its view "v" is an output`},
		{"", "x: {size: 8, offload: true}", fill + "{name: b, reads: x@-1}", "earlier frames"},
		{"", "x: 8", fill + "{name: b, reads: x, writes: x, recompute: true}", `3:74: stage "b" cannot be recomputed: it updates "x"`},
		{"", "x: 8, v: {view: x, size: 4}", fill + "{name: b, reads: v, writes: x, recompute: true}", `it updates "v"`},
		{"", "x: {size: 8, role: state}", "{name: b, writes: x, recompute: true}", `it updates the state "x"`},
		{"", "", "{name: b, recompute: true}", "writes nothing"},
	} {
		text := liveFile(c.top, c.buffers, c.stages)
		if _, err := read(t.Context(), text, Options{}); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s\ngot %v, want only %q", text, err, c.want)
		}
	}
}

func TestTimesAreExactAndDefaultsAreSpeltOut(t *testing.T) {
	p := outline(t, `
params: {batch: 4, s: 7, step: 1.2ms, fps: 30}
machine: {upload: 50GB/s, launch: 2µs}
deadline: {period: 1s / fps}
sync: budget
auto_streams: 2
buffers: {in: {size: 50MB, memory: pinned, role: input}, x: 50MB, out: {size: 350MB/s, memory: pinned, role: output}}
stages:
  - {name: up, copy: {from: in, to: x}}
  - {repeat: {i: 2}, name: work$i, stream: main, reads: x, time: batch * step + i * 1ns, load: 1 / 3}
  - {name: down, copy: {from: x, to: out}, launch: 0}`, Options{})
	if got, want := costs(p), "up 1000000 1 upload 2000; work0 4800000 0.333333 compute 2000; work1 4800001 0.333333 compute 2000; down 2000000 1 download 0"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	if p.Deadline.PeriodNS != 33_333_333 || p.Params[2].Value != "1.2ms" || !p.Stages[0].AutoStream || p.Stages[1].AutoStream {
		t.Errorf("got\n%s", p.Bytes())
	}
	if again, err := plan.Parse(p.Bytes()); err != nil || again.Fingerprint() != p.Fingerprint() {
		t.Errorf("the plan does not survive its file: %v", err)
	}
}

func TestAnOpaqueUseTakesTheTimeOfItsStages(t *testing.T) {
	const engine = "stages: [{name: a, time: 1ms, load: 0.2}, {name: b, stream: side, time: 2ms, load: 0.5}]"
	g, err := readWith(t, `stages:
  - {use: other.yaml, as: sum, opaque: true, workspace: {}}
  - {use: other.yaml, as: own, opaque: true, workspace: {}, time: 1ms, launch: 1us}
  - {use: other.yaml, as: open}`, engine)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := costs(g.Outline()), "sum 3000000 0.5 compute 10000; own 1000000 0.5 compute 1000; open.a 1000000 0.2 compute 5000; open.b 2000000 0.5 compute 5000"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestOffersReachThePlan(t *testing.T) {
	const text = "params: {jetson: 0}\nunified: jetson\nbuffers: {x: {size: 8, offload: true}}\nstages: [{name: a, writes: x, recompute: true}]"
	if p := outline(t, text, Options{}); !p.Buffers[0].Offload || !p.Stages[0].Recompute || p.Format != 2 {
		t.Errorf("got\n%s", p.Bytes())
	}
	if p := outline(t, text, Options{Set: []Override{{"jetson", "1"}}}); p.Buffers[0].Offload {
		t.Error("one pool has nowhere to offload to")
	}
}

const (
	profiled = "params: {n: 2}\ntimes: other.yaml\nmachine: {launch: 1us}\nstages: [{name: a$$, load: 0.5}, {name: b, time: 9ms}]"
	measured = "machine: {upload: 50GB/s, launch: 3us}\nparams: {n: \"2\"}\nstages:\n  a$: {time: 1ms, load: 0.1}\n  b: {time: 2ms, launch: 7us}\n"
)

func TestATimesFileFillsWhatThePipelineLeavesOut(t *testing.T) {
	for _, saved := range []string{measured, "\ufeff" + strings.ReplaceAll(measured, "\n", "\r\n"), strings.ReplaceAll(measured, "time", "Time"), asUTF16(t, measured)} {
		g, err := readWith(t, profiled, saved)
		if err != nil {
			t.Fatal(err)
		}
		p := g.Outline()
		if costs(p) != "a$ 1000000 0.5 compute 1000; b 9000000 1 compute 7000" || p.Machine.Upload != 50e9 || len(g.Warnings()) > 0 {
			t.Errorf("%q gave %s, %v and %v", saved, costs(p), p.Machine, g.Warnings())
		}
	}
}

func TestTimesThatAreStaleOrMissingGetOneWarning(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"name: a$$", "name: c", `p.yaml:2:8: warning: other.yaml no longer matches the pipeline: it has no time for "c"; the pipeline has no stage "a$"`},
		{"n: 2", "n: 3", `it timed "a$" with n = 2 (now 3)`},
		{"other.yaml", "yet-to-come.yaml", "there is no times file yet-to-come.yaml"},
		{"times: other.yaml", "", `p.yaml:4:10: warning: there is no time for "a$"`},
	} {
		g, err := readWith(t, strings.Replace(profiled, c.from, c.to, 1), measured)
		if err != nil {
			t.Fatal(err)
		}
		if got := g.Warnings(); len(got) != 1 || !strings.Contains(got.Error(), c.want) {
			t.Errorf("got %v, want %s", got, c.want)
		}
	}
}

func TestADeadlineBlamesTheTimesFileThatFailsIt(t *testing.T) {
	const text = "deadline: {period: 1ms}\ntimes: other.yaml\nstages: [{name: a}]"
	if _, err := readWith(t, text, "```yaml"); err == nil || !strings.HasPrefix(err.Error(), "other.yaml:1:1: invalid YAML") || strings.Contains(err.Error(), "deadline") {
		t.Errorf("a broken file gives %v", err)
	}
	if _, err := readWith(t, strings.Replace(text, "other", "absent", 1), ""); err == nil || !strings.Contains(err.Error(), "there is no times file absent.yaml") {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestMistakesInATimesFileHaveTheirPlace(t *testing.T) {
	for times, want := range map[string]string{
		"":                          "other.yaml:1:1: the file is empty; a times file needs stages",
		"stages: {b: {time: 2}}":    `other.yaml:1:20: time "2" has no unit`,
		"stages: {b: {time: n ms}}": `unknown param "n"`,
		"stages: {b: {tme: 2ms}}":   `did you mean "time"`,
		"stages: {b: {}, b: {}}":    "given twice",
		"stages: [{name: b}]":       "stages must be a mapping",
		"stages:\n\tb: {}":          "other.yaml:2:1: a tab",
	} {
		if _, err := readWith(t, profiled, times); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "p.yaml:2:8: in the times file") {
			t.Errorf("%q: got %v, want %s", times, err, want)
		}
	}
}
