// Package explain says, for people, what a plan holds and why.
package explain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/arena/verify"
	"github.com/wsplan/wsplan/planner/internal/liveness"
	"github.com/wsplan/wsplan/planner/internal/schedule"
	"github.com/wsplan/wsplan/planner/internal/text"
)

// analysis is a verified plan with no members, and the lives of its buffers.
type analysis struct {
	*plan.Plan
	lives  [3]*liveness.Lives
	peaks  [3]liveness.Peak
	byName map[string]*plan.Buffer
	merged bool // its arenas are shared with other plans
}

func analyse(p *plan.Plan) *analysis {
	a := &analysis{Plan: p, byName: make(map[string]*plan.Buffer, len(p.Buffers))}
	models, sched := liveness.Models(p), schedule.Of(p)
	for _, m := range req.Memories() {
		a.lives[m] = models.At(m).Lives(sched)
		a.peaks[m] = a.lives[m].Peak()
	}
	for i := range p.Buffers {
		a.byName[p.Buffers[i].Name] = &p.Buffers[i]
	}
	return a
}

func analyseOne(p *plan.Plan) (*analysis, error) {
	if err := verify.Plan(p); err != nil {
		return nil, err
	}
	if len(p.Plans) > 0 {
		return nil, errors.New("a merged plan has no buffers of its own; explain one of the plans in it")
	}
	return analyse(p), nil
}

func (a *analysis) buffer(m req.Memory, root int32) *plan.Buffer {
	return &a.Buffers[a.lives[m].Roots[root].Buffer]
}

func (a *analysis) stageName(stage int32) string { return text.Name(a.Stages[stage].Name) }

// life describes a root's span.
func (a *analysis) life(m req.Memory, root int32) string {
	span := a.lives[m].Spans[root]
	moment := func(position int32) string {
		switch {
		case position < 0:
			return "the frame's begin"
		case int(position) == len(a.Stages):
			return "the frame's end"
		}
		return a.stageName(position)
	}
	switch {
	case a.lives[m].Roots[root].State:
		return "always, as state"
	case span.First == span.Last:
		return "only in " + moment(span.First)
	}
	return moment(span.First) + " to " + moment(span.Last)
}

const maxPeakRows = 12

// Peaks lists, for each memory, what can be in use at once and so sets the arena's size,
// and then the in-place offers that were not taken. It takes a merged plan's members in turn.
func Peaks(p *plan.Plan) (string, error) {
	if err := verify.Plan(p); err != nil {
		return "", err
	}
	if len(p.Plans) == 0 {
		return analyse(p).describePeaks(), nil
	}
	var members []string
	for _, member := range p.Plans {
		a := analyse(member)
		a.merged = true
		members = append(members, fmt.Sprintf("in %q:\n%s", member.Label(), a.describePeaks()))
	}
	return strings.Join(members, "\n"), nil
}

func (a *analysis) describePeaks() string {
	var sections []string
	for _, m := range req.Memories() {
		if a.peaks[m].Bytes > 0 {
			sections = append(sections, a.describePeak(m))
		}
	}
	if len(sections) == 0 {
		sections = append(sections, "The plan places no bytes.\n")
	}
	if left := a.offersLeft(func(*liveness.Offer) bool { return true }); len(left) > 0 {
		if len(left) > maxPeakRows {
			left = append(left[:maxPeakRows], fmt.Sprintf("and %d more", len(left)-maxPeakRows))
		}
		sections = append(sections, "inplace offers not taken\n  "+strings.Join(left, "\n  ")+"\n")
	}
	return strings.Join(sections, "\n")
}

func (a *analysis) describePeak(m req.Memory) string {
	peak, size := a.peaks[m], a.Arenas.At(m).Size
	table := text.Table{Align: "llrrl", Header: []string{"", "live at the peak", "bytes", "share", "life"}}
	row := func(name string, bytes int64, life string) {
		table.Add("", name, text.Commas(bytes), text.Percent(bytes, size), life)
	}
	rest := peak.Bytes
	for _, share := range peak.Shares[:min(len(peak.Shares), maxPeakRows)] {
		life := a.life(m, share.Root)
		if copies := share.Bytes / a.lives[m].Roots[share.Root].Size; copies > 1 {
			life += fmt.Sprintf(", in %d frames", copies)
		}
		row(text.Name(a.buffer(m, share.Root).Name), share.Bytes, life)
		rest -= share.Bytes
	}
	if rest > 0 {
		row(text.Count(len(peak.Shares)-maxPeakRows, "smaller buffer"), rest, "")
	}
	if size > peak.Bytes {
		rest := "alignment and packing"
		if a.merged {
			rest = "other plans, " + rest
		} else if a.Frames > 1 {
			rest = "other frames' slots, " + rest
		}
		row("("+rest+")", size-peak.Bytes, "")
	}
	return fmt.Sprintf("%s arena: %s, with its peak at %s\n%s", m, req.FormatSize(size), a.stageName(peak.Stage), table.Text())
}

// offersLeft says why each of the chosen offers was not taken.
func (a *analysis) offersLeft(chosen func(*liveness.Offer) bool) (reasons []string) {
	rootOf := func(name string) *plan.Buffer { return a.byName[cmp.Or(a.byName[name].View, name)] }
	for _, lives := range a.lives {
		taken := map[string]string{}
		for _, o := range lives.Offers {
			if out := rootOf(o.Out); out.InPlaceOf != "" {
				taken[out.InPlaceOf] = out.Name
			}
		}
		for i := range lives.Offers {
			o := &lives.Offers[i]
			rival, why := taken[rootOf(o.In).Name], o.Declined
			switch {
			case !chosen(o) || rival == rootOf(o.Out).Name:
				continue
			case why != "":
			case lives.Obstacle(o) >= 0:
				other := lives.Obstacle(o)
				why = fmt.Sprintf("%s, on stream %s, may still use it", a.stageName(other), text.Name(a.Stages[other].Stream))
				if other > o.Stage {
					why = a.stageName(other) + " uses it later"
				}
			case rival != "":
				why = text.Name(rival) + " is written over it instead"
			case a.NoReuse:
				why = "the plan is without reuse"
			default:
				why = "it is safe, but the layout found without it was smaller, or was kept"
			}
			reasons = append(reasons, fmt.Sprintf("%s over %s, in %s: %s", text.Name(o.Out), text.Name(o.In), a.stageName(o.Stage), why))
		}
	}
	return slices.Clip(reasons)
}
