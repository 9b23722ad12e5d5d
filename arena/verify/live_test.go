package verify_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/arena/verify"
)

const livePlan = "testdata/live.plan.json"

func unify(p editable) { p.Unified, p.Arenas.Device = true, plan.Arena{} }

func TestUnsafeLivePlans(t *testing.T) {
	refusesEditsOf(t, livePlan, true, map[string]func(editable){
		`"flow" may still use "image@-2" when stage "convert"`:                     func(p editable) { p.buffer("image").Offsets = []int64{0, 10, 20, 30} },
		`"flow" may still use "image@-2" when stage "detect"`:                      func(p editable) { p.buffer("features").Offsets = []int64{50, 50, 50, 50, 20} },
		`"flow" reads "image" 2 frames later, but no wait`:                         func(p editable) { p.stage("flow").Waits = nil },
		`"flow" reads "image" in the next frame, but no wait`:                      func(p editable) { p.stage("flow").History[0].Back = 1 },
		`"decode" writes "surface" 2 frames later, but no wait`:                    func(p editable) { p.stage("decode").Waits = nil },
		`"decode" writes "surface" in the next frame`:                              func(p editable) { p.buffer("surface").Slots = 1 },
		`"head" reads "features", but its writer "detect" may be skipped`:          func(p editable) { p.stage("head").Optional = "other" },
		`"download" reads "boxes", but its writer "head" may be skipped`:           func(p editable) { p.stage("head").Clears, p.buffer("boxes").Clear = nil, false },
		`"features" is an output, but its writer "detect" may be skipped`:          func(p editable) { p.buffer("features").Role = plan.Output },
		`bytes [0, 10) of "features" are not certain to be written in every frame`: func(p editable) { p.stage("head").History = []plan.History{{Buffer: "features", Back: 3}} },
		`"publish" is on a worker, but touches "boxes"`:                            func(p editable) { p.stage("publish").Reads[0] = "boxes" },
		`"flow" is on a worker, but touches "image"`:                               func(p editable) { p.Workers = []string{"side"} },
		`may still use "publish:pinned"`:                                           func(p editable) { p.Workers = nil },
		`copies the 10 bytes of "boxes" to the 9`:                                  func(p editable) { p.buffer("staged").Size = 9 },
		`but they overlap`: func(p editable) {
			p.stage("download").Copy.To, p.stage("download").Writes[0] = "boxes", "boxes"
		},
		`"staged" and "features" in the next frame share pinned bytes`: func(p editable) {
			unify(p)
			p.buffer("features").Offsets, p.buffer("staged").Offsets = []int64{50}, []int64{100, 110, 50}
		},
		`a later frame reads that one`: func(p editable) {
			p.stage("detect").Optional, p.stage("head").History = "", []plan.History{{Buffer: "features", Back: 3}}
			p.buffer("boxes").InPlaceOf, p.buffer("boxes").Offsets = "features", []int64{50}
		},
		`may still read "staged@-1" as the frame begins`: func(p editable) {
			p.stage("publish").History, p.buffer("staged").Role = []plan.History{{Buffer: "staged", Back: 1}}, plan.Input
		},
	})
}

func TestMalformedLivePlans(t *testing.T) {
	refusesEditsOf(t, livePlan, false, map[string]func(editable){
		"has fields of format 2":                 func(p editable) { p.Format = 1 },
		"from 0 frames back":                     func(p editable) { p.stage("flow").History[0].Back = 0 },
		"from 33 frames back":                    func(p editable) { p.stage("flow").History[0].Back = plan.MaxBack + 1 },
		`earlier frame of "gone", which is not`:  func(p editable) { p.stage("flow").History[0].Buffer = "gone" },
		`external "surface", which has no hist`:  func(p editable) { p.stage("flow").History[0].Buffer = "surface" },
		`state "image", which has no history`:    func(p editable) { p.buffer("image").Role = plan.State },
		"has 65 offsets; the limit is 64":        func(p editable) { p.buffer("image").Offsets = make([]int64, plan.MaxPeriod+1) },
		"has 0 offsets":                          func(p editable) { p.buffer("image").Offsets = nil },
		"has 5 offsets, and frames is 3":         func(p editable) { p.stage("flow").History = nil },
		"has 1025 slots":                         func(p editable) { p.buffer("surface").Slots = plan.MaxSurfaces + 1 },
		"has -1 slots":                           func(p editable) { p.buffer("surface").Slots = -1 },
		"has slots, but is no external":          func(p editable) { p.buffer("image").Slots = 2 },
		"the arenas and externals add up":        func(p editable) { p.buffer("surface").Size = 1 << 62 },
		`the worker "host" must`:                 func(p editable) { p.Workers[0] = plan.HostStream },
		`the worker "idle" must`:                 func(p editable) { p.Workers = append(p.Workers, "idle") },
		`the worker "post" must be listed once`:  func(p editable) { p.Workers = append(p.Workers, "post") },
		"but its device arena is not empty":      func(p editable) { p.Unified = true },
		`copies "image" to "staged", so it must`: func(p editable) { p.stage("download").Copy.From = "image" },
		`copies "boxes" to "staged", so it must`: func(p editable) { p.stage("download").Copy.Back = 1 },
	})
}

func TestEachLiveFieldNeedsFormat2(t *testing.T) {
	for name, edit := range map[string]func(*plan.Plan){
		"rotate":   func(p *plan.Plan) { p.Rotate = true },
		"unified":  func(p *plan.Plan) { p.Unified = true },
		"workers":  func(p *plan.Plan) { p.Workers = []string{"main"} },
		"history":  func(p *plan.Plan) { p.Stages[0].History = []plan.History{{Buffer: "x", Back: 1}} },
		"optional": func(p *plan.Plan) { p.Stages[0].Optional = "s" },
		"copy":     func(p *plan.Plan) { p.Stages[0].Copy = &plan.Copy{} },
		"slots":    func(p *plan.Plan) { p.Buffers[0].Slots = 1 },
	} {
		p := &plan.Plan{Format: 1, Frames: 1, Stages: []plan.Stage{{Name: "s", Stream: "main"}}, Buffers: []plan.Buffer{{Name: "x", Role: plan.External}}}
		edit(p)
		if err := verify.Plan(p); err == nil || !strings.Contains(err.Error(), "has fields of format 2") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// Two outputs may share a byte only if they never have it in the same frame,
// which by the Chinese remainder theorem is if their slots differ modulo the common divisor.
func TestPeriodsThatRarelyMeet(t *testing.T) {
	for _, c := range []struct{ first, second, common int }{{63, 64, 1}, {62, 64, 2}, {60, 64, 4}, {64, 48, 16}} {
		for slot := range c.second {
			p := &plan.Plan{Format: 2, Frames: 1, Rotate: true, Stages: []plan.Stage{{Name: "s", Stream: "main", Writes: []string{"a", "b"}}}, Buffers: []plan.Buffer{
				{Name: "a", Size: 1, Role: plan.Output, Offsets: slices.Repeat([]int64{1}, c.first)},
				{Name: "b", Size: 1, Role: plan.Output, Offsets: slices.Repeat([]int64{2}, c.second)},
			}}
			p.Arenas.Device, p.Buffers[0].Offsets[c.first-1], p.Buffers[1].Offsets[slot] = plan.Arena{Size: 3, Align: 1}, 0, 0
			if err, meet := verify.Plan(p), slot%c.common == (c.first-1)%c.common; (err != nil) != meet {
				t.Errorf("%+v, slot %d: got %v", c, slot, err)
			}
		}
	}
}

func TestTooManyPeriodsAreRefusedAtOnce(t *testing.T) {
	periods := make([]int, plan.MaxPeriod)
	for i := range periods {
		periods[i] = i + 1
	}
	if err := verify.Plan(densePlan(8000, periods)); err == nil || !strings.Contains(err.Error(), "different periods") {
		t.Errorf("got %v", err)
	}
}

func TestAMergeKeepsHistoryFromOtherMembers(t *testing.T) {
	member := func(name string, edit func(editable)) *plan.Plan {
		p := load(t, livePlan)
		p.Name = name
		edit(p)
		return p.Plan
	}
	asItIs, forget := func(editable) {}, func(p editable) { p.Rotate, p.stage("flow").History = true, nil }
	// A member takes 70 bytes, of which history is the first 50.
	for want, members := range map[int64][]*plan.Plan{
		70:  {member("a", forget), member("b", forget)},
		120: {member("a", forget), member("b", asItIs)},
		190: {member("a", asItIs), member("b", forget), member("c", asItIs)},
	} {
		merged, err := plan.Merge(members...)
		if err = errors.Join(err, verify.Plan(merged)); err != nil || merged.Arenas.Device.Size != want {
			t.Fatalf("got %v and %+v, want %d bytes", err, merged.Arenas, want)
		}
		if again, err := plan.Merge(merged); err != nil || again.Arenas.Device.Size != want {
			t.Errorf("merging again gives %v and %+v, want %d bytes", err, again.Arenas, want)
		}
	}
	members := []*plan.Plan{member("a", asItIs), member("b", forget)}
	if err := verify.Plan(&plan.Plan{Format: 2, Arenas: members[0].Arenas, Plans: members}); err == nil || !strings.Contains(err.Error(), `the history of "image" of a`) {
		t.Errorf("with one member over the other's history: got %v", err)
	}
	if _, err := plan.Merge(member("a", asItIs), member("b", unify)); err == nil || !strings.Contains(err.Error(), "only one is unified") {
		t.Errorf("with one member unified: got %v", err)
	}
	merged, err := plan.Merge(member("a", unify), member("b", unify))
	if err = errors.Join(err, verify.Plan(merged)); err != nil || !merged.Unified || merged.Arenas.Pinned.Size != 280 {
		t.Fatalf("with both unified: got %v and %+v", err, merged.Arenas)
	}
	merged.Unified = false
	if verify.Plan(merged) == nil {
		t.Error("unified members are accepted in a plan that is not")
	}
}

// densePlan has 16 chains on 16 streams. Each reuses its own few bytes for buffers of many sizes and of the given periods.
func densePlan(stages int, periods []int) *plan.Plan {
	const streams, room = 16, 1 << 12
	p := &plan.Plan{Format: 2, Frames: 4, Rotate: true}
	p.Arenas.Device = plan.Arena{Size: 2 * streams * room, Align: 1}
	for i := range stages {
		s := plan.Stage{Name: fmt.Sprint("s", i), Stream: fmt.Sprint(i % streams), Writes: []string{fmt.Sprint("b", i)}}
		if i >= streams {
			s.Reads = []string{fmt.Sprint("b", i-streams)}
		}
		b := plan.Buffer{Name: s.Writes[0], Memory: req.Device, Size: int64(1 + i*7919%(room/2))}
		for slot := range periods[i/streams%len(periods)] {
			b.Offsets = append(b.Offsets, int64(i%(2*streams)*room+(i*31+slot*257)%(room/2)))
		}
		p.Stages, p.Buffers = append(p.Stages, s), append(p.Buffers, b)
	}
	return p
}

func BenchmarkDensePlans(b *testing.B) {
	for _, periods := range [][]int{{1, 4}, {1, 4, 5, 6}} {
		for _, stages := range []int{25_000, 50_000, 100_000} {
			b.Run(fmt.Sprint(periods, "/", stages), func(b *testing.B) {
				p := densePlan(stages, periods)
				b.ReportAllocs()
				for b.Loop() {
					if err := verify.Plan(p); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
