package diff_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/graph/pipeline"
	"github.com/wsplan/wsplan/planner"
	"github.com/wsplan/wsplan/planner/diff"
	"github.com/wsplan/wsplan/planner/internal/plantest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func planOf(spec graph.Spec) *plan.Plan {
	return must(planner.Plan(context.Background(), must(graph.New(spec)), planner.Options{}))
}

func read(text string) (*plan.Plan, *graph.Graph) {
	g := must(must(pipeline.Parse("p.yaml", []byte(text))).Graph(context.Background(), pipeline.Options{}))
	return must(planner.Plan(context.Background(), g, planner.Options{})), g
}

// edited compares a pipeline with itself after some replacements.
func edited(text string, replacements ...string) *diff.Report {
	before, _ := read(text)
	after, g := read(strings.NewReplacer(replacements...).Replace(text))
	return must(diff.Plans(before, after, g))
}

const detect = `params: {batch: 2}
budget: {device: 16KiB}
buffers:
  image:  batch * 4KiB
  tensor: 1KiB
  scaled: 1KiB
  boxes:  {size: batch * 256, role: output}
stages:
  - {name: decode, writes: image}
  - {name: resize, reads: image, writes: tensor}
  - {name: scale, reads: tensor, writes: scaled}
  - {name: infer, reads: scaled, writes: boxes}
`

func Example() {
	fmt.Print(diff.Text(edited(detect, "batch: 2", "batch: 3")))
	// Output:
	// device  9 KiB -> 13 KiB  +4 KiB (+44.4%)  budget 16 KiB: ok, 3 KiB left
	// cause   batch 2 -> 3 (p.yaml:1)
	// peak    at resize: image +4,096
	// free    off the peak: boxes +256
}

func TestEachKindOfChangeIsTold(t *testing.T) {
	for want, replacement := range map[string][]string{
		"scaled 1,024 -> 2,048 (p.yaml:6)":           {"scaled: 1KiB", "scaled: 2KiB"},
		"moving here from resize":                    {"scaled: 1KiB", "scaled: 12KiB"},
		"resize now waits for decode, by the stream": {"name: decode", "name: decode, stream: video"},
		"decode moves from stream main to video":     {"name: decode", "name: decode, stream: video"},
		"scaled is now written over tensor":          {"writes: scaled", "writes: scaled, inplace: {scaled: tensor}"},
		"clear false -> true":                        {"role: output", "role: output, clear: true"},
		"frames 1 -> 2":                              {"budget:", "frames: 2\nbudget:"},
		"infer is gone":                              {"name: infer", "name: detect"},
		"p: unchanged":                               {"4KiB", "4096"},
	} {
		if got := diff.Text(edited(detect, replacement...)); !strings.Contains(got, want) {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
	if got := diff.Text(edited("stages: [{name: a}, {name: b}, {name: c}]", "a}", "b}", "b}", "c}", "c}", "a}")); !strings.HasSuffix(got, "\norder   a is now launched after c\n") {
		t.Errorf("one stage moved, but the diff is\n%s", got)
	}
	const layers = "stages:\n  - {name: s$i, repeat: {i: 30}, workspace: {device: 256}}"
	if got := diff.Text(edited(layers, "256", "512")); !strings.Contains(got, "s0:device (and 29 like it) 256 -> 512 (p.yaml:2)") {
		t.Errorf("one line changed, but the diff is\n%s", got)
	}
}

func TestAChangeOfOrderNamesAPairThatSwapped(t *testing.T) {
	launching := func(order []int) *plan.Plan {
		var spec graph.Spec
		for _, stage := range order {
			spec.Stages = append(spec.Stages, graph.Stage{Name: fmt.Sprint(stage)})
		}
		return planOf(spec)
	}
	told := 0
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		was, is := random.Perm(7), random.Perm(6+int(seed%3))
		for _, c := range must(diff.Plans(launching(was), launching(is), nil)).Changes {
			var first, second int
			var word string
			if _, err := fmt.Sscanf(c.Text, "%d is now launched %s %d", &first, &word, &second); err != nil {
				continue
			}
			if word == "after" {
				first, second = second, first
			}
			told++
			if slices.Index(is, first) > slices.Index(is, second) || slices.Index(was, first) < slices.Index(was, second) {
				t.Errorf("from %v to %v: %s", was, is, c.Text)
			}
		}
	}
	if told < 200 {
		t.Errorf("only %d changes of order", told)
	}
}

func TestSlotsAreNotCalledPacking(t *testing.T) {
	const relay = `frames: 2
buffers: {a: 10MiB, b: 10MiB}
stages: [{name: x, stream: p, writes: a}, {name: y, stream: q, reads: a, writes: b}, {name: z, stream: r, reads: b}]`
	for want, replacement := range map[string][]string{
		"at y: a +10,485,760, b +10,485,760\n": {"frames: 2", "frames: 3"},
		"at y: a +2,097,152\n":                 {"a: 10MiB", "a: 11MiB"},
	} {
		if got := diff.Text(edited(relay, replacement...)); !strings.Contains(got, want) {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
}

func TestLiveChangesAreTold(t *testing.T) {
	const live = `frames: 2
buffers: {surface: {size: 1KiB, role: external, slots: 2}, x: 1KiB, staged: {size: 1KiB, memory: pinned}}
stages:
  - {name: make, reads: surface, writes: x}
  - {name: use, reads: [x, x@-1]}
  - {name: save, copy: {from: x, to: staged}}
  - {name: post, stream: side, reads: staged}`
	for want, replacement := range map[string][]string{
		"use now reads x@-2":       {"x@-1", "x@-2"},
		"surface: surfaces 2 -> 3": {"slots: 2", "slots: 3"},
		"use switch none -> use":   {"name: use", "name: use, optional: true"},
		"workers none -> side":     {"frames:", "workers: [side]\nframes:"},
		"save now copies x@-1 to":  {"from: x", "from: x@-1"},
		"unified false -> true":    {"frames:", "unified: true\nframes:"},
	} {
		got := diff.Text(edited(live, replacement...))
		if !strings.Contains(got, want) || strings.Contains(got, "packing") || strings.Contains(got, "moving") {
			t.Errorf("want %q, and no blame on packing, in\n%s", want, got)
		}
	}
}

func TestTheRowsAddUpToTheChange(t *testing.T) {
	explained := 0
	for seed := range uint64(300) {
		spec, random := plantest.Random(seed, 10), rand.New(rand.NewPCG(seed, 0))
		spec.Frames = 1 + int(seed%2)
		before := planOf(spec)
		stage := &spec.Stages[random.IntN(len(spec.Stages))]
		stage.Workspace.Host = &graph.Workspace{Extent: graph.Extent{Size: random.Int64N(4000)}}
		for _, after := range []*plan.Plan{planOf(spec), planOf([]func(uint64, int) graph.Spec{plantest.Random, plantest.RandomLive}[seed/2%2](seed+1, 10))} {
			for _, m := range must(diff.Plans(before, after, nil)).Memories {
				sum := m.Shift + m.Packing
				for _, c := range m.Causes {
					sum, explained = sum+c.Bytes, explained+1
				}
				if sum != m.New-m.Old || m.Old != before.Arenas.At(m.Memory).Size || m.New != after.Arenas.At(m.Memory).Size {
					t.Fatalf("seed %d: %+v", seed, m)
				}
				// Shift takes up whatever the causes miss, so the sum alone would hide a wrong cause.
				if m.OldPeak == m.NewPeak && before.Unified == after.Unified && m.Shift != 0 {
					t.Fatalf("seed %d: the peak stays where it is, but is said to move: %+v", seed, m)
				}
			}
		}
	}
	if explained < 1000 {
		t.Errorf("only %d causes", explained)
	}
}

func named(names []string, size int64) *plan.Plan {
	spec := graph.Spec{Name: names[0]}
	for i, name := range names {
		spec.Buffers = append(spec.Buffers, graph.Buffer{Name: name, Extent: graph.Extent{Size: size + int64(i)}})
		spec.Stages = append(spec.Stages, graph.Stage{Name: name, Stream: names[size%2], Writes: []string{name}})
	}
	return planOf(spec)
}

func TestNamesStayText(t *testing.T) {
	names := []string{"</script>", "a|b", `"`, "x\n# y", "\x1b[2J", "[link](http://x)", "@everyone", "`code`"}
	report := must(diff.Plans(named(names, 256), named(names, 513), nil))
	markdown := diff.Markdown(report)
	if live := regexp.MustCompile("</script|a\\|b|\n# y|\x1b|[^\\\\]\\[link|http://|@everyone|[^\\\\]`").FindString(markdown); live != "" || !strings.Contains(markdown, `a\|b`) {
		t.Errorf("%q is live in\n%s", live, markdown)
	}
	if text := diff.Text(report); strings.Contains(text, "\x1b") || strings.Contains(text, "\n# y") {
		t.Errorf("control characters in %q", text)
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	var names []string
	for i := range 300 {
		names = append(names, fmt.Sprint(strings.Repeat("<", 1000), i))
	}
	report := must(diff.Plans(named(names, 256), named(names, 513), nil))
	for _, count := range []int{1, 5, 40} {
		reports := make([]*diff.Report, count)
		for i := range reports {
			reports[i] = report
		}
		got := diff.Markdown(reports...)
		if len(got) >= 65_536 || !strings.Contains(got, "| device |") || strings.Count(got, "<details>") != strings.Count(got, "</details>") {
			t.Errorf("%d reports take %d bytes, or lack the verdict, or are cut short", count, len(got))
		}
	}
}

// BenchmarkTenThousandBuffers goes from two plan files to the text.
func BenchmarkTenThousandBuffers(b *testing.B) {
	text := string(plantest.Large("streams", 10_000))
	before, _ := read(text)
	after, _ := read(strings.ReplaceAll(text, "KiB", "MiB"))
	files := [][]byte{before.Bytes(), after.Bytes()}
	for b.Loop() {
		diff.Text(must(diff.Plans(must(plan.Parse(files[0])), must(plan.Parse(files[1])), nil)))
	}
}
