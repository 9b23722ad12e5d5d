package verify_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/verify"
)

// The property tests, which need many plans, are in package planner.

func Example() {
	p, err := plan.Parse([]byte(`{
		"format": 1, "name": "race", "frames": 1,
		"arenas": {"device": {"size": 1024, "align": 256}},
		"stages": [{"name": "left", "stream": "one", "writes": ["a"]}, {"name": "right", "stream": "two", "writes": ["b"]}],
		"buffers": [
			{"name": "a", "memory": "device", "size": 1024, "offsets": [0]},
			{"name": "b", "memory": "device", "size": 512, "offsets": [512]}
		]
	}`))
	if err != nil {
		panic(err)
	}
	fmt.Println(verify.Plan(p))
	p.Stages[1].Waits = []plan.Wait{{For: "left", By: plan.ByStream}}
	fmt.Println(verify.Plan(p))
	// Output:
	// unsafe plan: "a" and "b" share device bytes [512, 1024), but stage "left" may still use "a" when stage "right" uses "b"
	// <nil>
}

type editable struct{ *plan.Plan }

func load(t *testing.T, path string) editable {
	t.Helper()
	p, err := plan.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return editable{p}
}

func (p editable) buffer(name string) *plan.Buffer {
	return &p.Buffers[slices.IndexFunc(p.Buffers, func(b plan.Buffer) bool { return b.Name == name })]
}

func (p editable) stage(name string) *plan.Stage {
	return &p.Stages[slices.IndexFunc(p.Stages, func(s plan.Stage) bool { return s.Name == name })]
}

func refuses(t *testing.T, asUnsafe bool, edits map[string]func(editable)) {
	refusesEditsOf(t, "../../testdata/format1/everything.plan.json", asUnsafe, edits)
}

func refusesEditsOf(t *testing.T, path string, asUnsafe bool, edits map[string]func(editable)) {
	for says, edit := range edits {
		p := load(t, path)
		if err := verify.Plan(p.Plan); err != nil {
			t.Fatal(err)
		}
		edit(p)
		err := verify.Plan(p.Plan)
		if _, unsafe := errors.AsType[*verify.UnsafeError](err); err == nil || unsafe != asUnsafe || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v; want %q", err, says)
		}
	}
}

func TestUnsafePlans(t *testing.T) {
	refuses(t, true, map[string]func(editable){
		"reaches outside the device arena":  func(p editable) { p.Arenas.Device.Size = 8192 },
		"the device arena has 256":          func(p editable) { p.Arenas.Device.Align = 256 },
		"not a multiple of its alignment":   func(p editable) { p.buffer("raw1").Offsets[0]++ },
		"its bytes of \"joined\" are at":    func(p editable) { p.buffer("part1").Offsets[1] += 4 },
		"view \"first\" is misaligned or":   func(p editable) { p.buffer("first").Size = 2000 },
		"overlaps the part before it":       func(p editable) { p.buffer("detect:device").Parts[1].Offset = 64 },
		"state shares with nothing":         func(p editable) { p.buffer("history").Offsets[0] = 0 },
		"kept until its frame ends":         func(p editable) { p.buffer("log").Offsets = []int64{0} },
		"in use as its frame begins":        func(p editable) { p.buffer("frame0").Offsets = p.buffer("frame0").Offsets[:1] },
		"may still use \"convert1:pinned\"": func(p editable) { p.stage("detect").Waits[0].By = plan.ByStream },
		"but no wait orders them":           func(p editable) { p.stage("convert0").Waits = nil },
		"but no wait ensures it":            func(p editable) { p.stage("pair$").Waits = nil },
		"not launched before it":            func(p editable) { p.stage("convert0").Waits[0].For = "detect" },
		"has no stream with which":          func(p editable) { p.stage("report").Waits[0].By = plan.ByStream },
		"which is device memory":            func(p editable) { p.stage("report").Reads[0] = "scaled" },
		"before any stage writes it":        func(p editable) { p.stage("upload0").Writes = nil },
		"cleared by 0 stages":               func(p editable) { p.stage("detect").Clears = nil },
		"but is not its writer":             func(p editable) { p.stage("scale").Clears, p.stage("detect").Clears = p.stage("detect").Clears, nil },
		"\"unlisted\"": func(p editable) {
			p.Buffers = append(p.Buffers, plan.Buffer{Name: "unlisted", Size: 1, Offsets: p.buffer("detect:device").Offsets})
		},
		"makes no such offer":              func(p editable) { p.stage("scale").InPlace = nil },
		"\"sharp\" and \"scaled\" share":   func(p editable) { p.buffer("scaled").InPlaceOf = "" },
		"do not start at the same address": func(p editable) { p.buffer("scaled").Offsets[0] += 1024 },
		"that one outlives the stage":      func(p editable) { p.buffer("sharpen.out").Role = plan.Output },
		"\"detect\" may still use it":      func(p editable) { p.stage("detect").Reads[1] = "sharp" },
		"under one name":                   func(p editable) { p.stage("scale").Reads = []string{"sharp", "sharpen.out"} },
	})
}

func TestAnOutputViewOfStateNeedsOneFrame(t *testing.T) {
	refuses(t, true, map[string]func(editable){
		"is not yet taken": func(p editable) {
			view := *p.buffer("history")
			view.Name, view.View, view.Role, view.Clear = "latest", "history", plan.Output, false
			p.Buffers = append(p.Buffers, view)
		},
	})
}

func TestMalformedPlans(t *testing.T) {
	refuses(t, false, map[string]func(editable){
		"format is 0":                func(p editable) { p.Format = 0 },
		"frames is 0":                func(p editable) { p.Frames = 0 },
		"2 offsets, and frames is 3": func(p editable) { p.Frames = 3 },
		"has 0 offsets":              func(p editable) { p.buffer("raw0").Offsets = nil },
		"a name of its own":          func(p editable) { p.Stages[1].Name = p.Stages[0].Name },
		"impossible memory, size":    func(p editable) { p.buffer("raw0").Size = -1 },
		"more than 63 bits":          func(p editable) { p.buffer("texture").Size = 1<<63 - 1 },
		"the arenas add up":          func(p editable) { p.Arenas.Device.Size, p.Arenas.Pinned.Size = 1<<62, 1<<62 },
		"buffers but no stages":      func(p editable) { p.Stages = nil },
		"not a buffer of the plan":   func(p editable) { p.stage("scale").Reads[0] = "gone" },
		"not a stage of the plan":    func(p editable) { p.stage("scale").Waits[0].For = "gone" },
		"no device root buffer":      func(p editable) { p.buffer("first").View = "part0" },
		"-1 frames back":             func(p editable) { p.stage("scale").Waits[0].Back = -1 },
	})
}

func TestAPlanThatContradictsItselfIsRefused(t *testing.T) {
	shaped := func(size int64, l plan.Layout) func(editable) {
		return func(p editable) {
			p.Buffers = append(p.Buffers, plan.Buffer{Name: "x", Size: size, Role: plan.External, Layout: l})
		}
	}
	refuses(t, false, map[string]func(editable){
		"so its lower bound cannot be":                     func(p editable) { p.Arenas.Device.LowerBound = p.Arenas.Device.Size + 1 },
		"disagrees with its shape [3] of f32":              shaped(8, plan.Layout{DType: "f32", Shape: []int64{3}}),
		"disagrees with its shape [3] of u4":               shaped(1, plan.Layout{DType: "u4", Shape: []int64{3}}),
		"disagrees with its shape [2] of 24":               shaped(24, plan.Layout{DType: "24", Shape: []int64{2}}),
		"disagrees with its shape [2 9]":                   shaped(16, plan.Layout{DType: "u8", Shape: []int64{2, 9}, RowBytes: 8}),
		"disagrees with its shape [-2 -2]":                 shaped(4, plan.Layout{DType: "u8", Shape: []int64{-2, -2}}),
		"disagrees with its shape [4294967296 4294967296]": shaped(0, plan.Layout{DType: "u8", Shape: []int64{1 << 32, 1 << 32}}),
		"has fields of format 2":                           func(p editable) { p.Buffers[0].Shared = new(true) },
	})
}

func TestStateThatIsOneCopyHasOneOffset(t *testing.T) {
	member := func(name, profile string, offset int64, shared *bool) *plan.Plan {
		p := &plan.Plan{Format: 2, Name: name, Profile: profile, Frames: 1, Stages: []plan.Stage{{Name: "s", Stream: "main"}},
			Buffers: []plan.Buffer{{Name: "x", Size: 8, Role: plan.State, Offsets: []int64{offset}, Shared: shared}}}
		p.Arenas.Device = plan.Arena{Size: 16, Align: 1}
		return p
	}
	for _, c := range []struct {
		other         string
		first, second *bool
		oneCopy       bool
	}{
		{"a", nil, nil, true}, {"b", nil, nil, false}, {"b", new(true), new(true), true},
		{"a", new(false), new(false), false}, {"a", new(true), nil, false}, {"b", new(true), new(false), false},
	} {
		for _, offset := range []int64{0, 8} {
			members := []*plan.Plan{member("a", "", 0, c.first), member(c.other, "edge", offset, c.second)}
			if err := verify.Plan(&plan.Plan{Format: 2, Arenas: members[0].Arenas, Plans: members}); (err == nil) != (c.oneCopy == (offset == 0)) {
				t.Errorf("%+v, at offset %d: %v", c, offset, err)
			}
			if merged, err := plan.Merge(members...); err != nil || verify.Plan(merged) != nil {
				t.Errorf("%+v: merging gives %v, and the verifier %v", c, err, verify.Plan(merged))
			}
		}
	}
}
