package verify_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/arena/verify"
)

const residencesPlan = "testdata/residences.plan.json"

func (p editable) drop(stage string) {
	p.Stages = slices.DeleteFunc(p.Stages, func(s plan.Stage) bool { return s.Name == stage })
}

func TestPlansThatLoseAValue(t *testing.T) {
	refusesEditsOf(t, residencesPlan, true, map[string]func(editable){
		`"encode" reads "cache#1", but nothing has put`:                        func(p editable) { p.drop("fetch") },
		`"encode" writes "cache#1", but nothing has put`:                       func(p editable) { p.drop("fetch"); p.stage("encode").Reads = nil },
		`"in" copies "skip#1", but nothing has put`:                            func(p editable) { p.drop("out") },
		`"decode" reads "half#2", but nothing has put`:                         func(p editable) { p.drop("in") },
		`it holds "cache" as the frame began, not as stage "encode" left it`:   func(p editable) { p.drop("store") },
		`it holds "skip" as stage "encode" left it, not as stage "middle"`:     func(p editable) { p.stage("middle").Writes = []string{"half"} },
		`"again" reads "lengths", but it holds "lengths" as stage "middle"`:    func(p editable) { p.stage("middle").Writes = []string{"lengths"} },
		`it holds "mask" as stage "expand" left it, not as stage "middle"`:     func(p editable) { p.stage("middle").Writes = []string{"mask"} },
		`"half#2", but the copy that fills it is skipped unless "x" is on`:     func(p editable) { p.stage("in").Optional = "x" },
		`"cache" outlives its frame's stages, but the copy that fills it is`:   func(p editable) { p.stage("store").Optional = "x" },
		`"middle" reads "cache", but that is in pinned memory`:                 func(p editable) { p.stage("middle").Reads[0] = "cache" },
		`it also uses "skip#2", and a stage has one address`:                   func(p editable) { p.stage("decode").Reads[1] = "half" },
		`"encode" writes "skip" and stage "out" reads "skip", but no wait`:     func(p editable) { p.stage("out").Stream = "side" },
		`"store" writes "cache" and stage "fetch" reads "cache" in the next`:   storeBesideTheNextFrame,
		`"mask" outlives its frame's stages, but it holds "mask" as stage "ex`: func(p editable) { p.buffer("mask").Role, p.stage("decode").Writes[0] = plan.Output, "mask#1" },
		`"decode" reads "half#2" before any stage writes it`: func(p editable) {
			p.Buffers = append(p.Buffers, plan.Buffer{Name: "lower", Size: 5, View: "skip", Offsets: p.buffer("skip").Offsets})
			p.stage("encode").Writes[0] = "lower"
		},

		"does not offer to recompute":  func(p editable) { p.stage("expand").Recompute = false },
		"only the pipeline's own":      func(p editable) { p.stage("again").Recompute = true },
		"its op, switch or copy":       func(p editable) { p.stage("again").Optional = "x" },
		"entry by entry":               func(p editable) { p.stage("again").Clears = nil },
		"its workspace is not as":      func(p editable) { p.buffer("again:device").Size = 9 },
		"in place where its original":  func(p editable) { p.stage("again").InPlace = []plan.Offer{{Out: "mask#1", In: "lengths"}} },
		"must be a copy":               func(p editable) { p.stage("out").Copy = nil },
		"the whole of one buffer":      func(p editable) { p.stage("out").Copy.From, p.stage("out").Reads[0] = "mask", "mask" },
		`"mask" is cleared by 0 stage`: func(p editable) { p.stage("again").Clears, p.stage("expand").Clears = nil, nil },
		"it writes state": func(p editable) {
			p.stage("expand").Writes, p.stage("again").Writes = []string{"mask", "lengths"}, []string{"mask#1", "lengths"}
		},
	})
}

func storeBesideTheNextFrame(p editable) {
	p.Frames, p.stage("store").Stream, p.stage("store").Waits = 2, "side", []plan.Wait{{For: "encode", By: plan.ByStream}}
}

func TestMalformedResidencesAndTimes(t *testing.T) {
	refusesEditsOf(t, residencesPlan, false, map[string]func(editable){
		"must name a buffer of the pipeline":  func(p editable) { p.buffer("skip#1").InstanceOf = "skip#2" },
		`"half#2" is no residence of "skip"`:  func(p editable) { p.buffer("half#2").InstanceOf = "" },
		"a root stands for a root":            func(p editable) { p.buffer("half#2").InstanceOf = "skip" },
		"size, alignment, layout or place":    func(p editable) { p.buffer("half#2").ViewOffset = 4 },
		"it must be a temp":                   func(p editable) { p.buffer("cache#1").Role = plan.State },
		"it is cleared in every frame":        func(p editable) { p.buffer("cache#1").Clear = true },
		"state without a pinned home":         func(p editable) { p.buffer("cache").Memory, p.buffer("cache").Offload = req.Pinned, false },
		"which the pipeline does not allow":   func(p editable) { p.buffer("skip").Offload = false },
		`"result" cannot be offloaded`:        func(p editable) { p.buffer("result").Offload = true },
		`"half" cannot be offloaded`:          func(p editable) { p.buffer("half").Offload = true },
		"which is not an earlier stage":       func(p editable) { p.stage("again").Repeats = "decode" },
		"must be added for offload, or":       func(p editable) { p.stage("again").Added = "" },
		"that the pipeline does not have":     func(p editable) { p.stage("decode").After = []string{"in"} },
		"the machine needs bandwidths":        func(p editable) { p.Machine = &plan.Machine{} },
		"a deadline must be":                  func(p editable) { p.Deadline.PeriodNS = -1 },
		"the period or the latency":           func(p editable) { p.Timing = &plan.Timing{LatencyNS: -1} },
		"auto_streams is 65":                  func(p editable) { p.AutoStreams = plan.MaxAutoStreams + 1 },
		`time and launch of stage "expand"`:   func(p editable) { *p.stage("expand").TimeNS = plan.MaxTime + 1 },
		"has the load 1.000001":               func(p editable) { p.stage("expand").Load = plan.FullLoad + 1 },
		`has the unknown engine "dma"`:        func(p editable) { p.stage("expand").Engine = "dma" },
		"but the plan has fields of format 2": func(p editable) { p.Format = 1 },
	})
}

// Profiles share their state. Were it pinned in one and on the device in the other, each would miss the other's writes.
func TestStateThatIsOneCopyIsOffloadedByAllMembersOrNone(t *testing.T) {
	member := func(profile string) editable {
		p := load(t, residencesPlan)
		p.Profile = profile
		return p
	}
	merged, err := plan.Merge(member("a").Plan, member("b").Plan)
	if err = errors.Join(err, verify.Plan(merged)); err != nil || merged.Arenas.Pinned.Size != 20 {
		t.Fatalf("got %v and %+v", err, merged)
	}
	resident := &plan.Plan{Format: 1, Name: "residences", Profile: "b", Frames: 1,
		Stages:  []plan.Stage{{Name: "decode", Stream: "main", Reads: []string{"cache"}}},
		Buffers: []plan.Buffer{{Name: "cache", Size: 10, Role: plan.State, Offsets: []int64{100}}},
	}
	offloaded := member("a")
	offloaded.Arenas.Device.Size = 110
	resident.Arenas = offloaded.Arenas
	if _, err := plan.Merge(offloaded.Plan, resident); err == nil || !strings.Contains(err.Error(), `only one of "residences.a" and "residences.b" offloads it`) {
		t.Errorf("merging gives %v", err)
	}
	byHand := &plan.Plan{Format: 2, Arenas: resident.Arenas, Plans: []*plan.Plan{offloaded.Plan, resident}}
	if err := verify.Plan(byHand); err == nil || !strings.Contains(err.Error(), `state "cache" is one copy`) {
		t.Errorf("verifying gives %v", err)
	}
}
