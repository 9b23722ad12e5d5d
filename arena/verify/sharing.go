package verify

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
)

// checkSharing proves that whenever bytes pass from one root to another, the
// first is certain to be through with them. It hands the bytes out in launch
// order and holds each newcomer to the roots that it displaces; those were held
// to the ones before them in turn.
func (t *timeline) checkSharing() error {
	for _, m := range req.Memories() {
		var placed []*root
		var edges []int64
		for _, r := range t.roots {
			if r.Memory != m || r.Size == 0 || r.Role == plan.External {
				continue
			}
			placed = append(placed, r)
			for slot := range r.Offsets {
				from, to := r.bytesIn(slot)
				edges = append(edges, from, to)
			}
		}
		slices.SortStableFunc(placed, func(a, b *root) int { return cmp.Compare(a.arrival(), b.arrival()) })
		if err := t.handOut(placed, newCanvas(edges)); err != nil {
			return err
		}
	}
	return nil
}

func (r *root) bytesIn(frame int) (from, to int64) {
	from = r.Offsets[frame%len(r.Offsets)]
	return from, from + int64(r.occupied())
}

// arrival is the stage that first uses r, or less for what is there before any.
func (r *root) arrival() int {
	switch {
	case r.Role == plan.State:
		return -2
	case r.Role == plan.Input || len(r.uses) == 0:
		return -1
	}
	return r.uses[0].stage
}

func (t *timeline) handOut(placed []*root, holders *canvas) error {
	finals, firsts := make([][]int, len(placed)), make([][]int, len(placed))
	for i, r := range placed {
		firsts[i], finals[i] = t.outermostUses(r)
	}
	// This many frames meet every slot with each of the frames that can overlap it.
	for frame := range 2*t.Frames - 1 {
		for i, b := range placed {
			if b.Role == plan.State && frame > 0 {
				continue
			}
			from, to := b.bytesIn(frame)
			err := holders.sweep(from, to, frame*len(placed)+i, func(holder int) error {
				j, heldIn := holder%len(placed), holder/len(placed)
				a := placed[j]
				why := t.objectToHandover(a, finals[j], b, firsts[i], frame-heldIn)
				if why == "" {
					return nil
				}
				heldFrom, heldTo := a.bytesIn(heldIn)
				return unsafe(a.Name, b.Name, "%q and %q%s share %s bytes [%d, %d), but %s",
					a.Name, b.Name, framesApart(frame-heldIn), a.Memory, max(from, heldFrom), min(to, heldTo), why)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// outermostUses returns the first and the last stage of each stream that uses r.
func (t *timeline) outermostUses(r *root) (firsts, finals []int) {
	for _, u := range r.uses {
		stream := t.stages[u.stage].stream
		if at := slices.IndexFunc(firsts, func(s int) bool { return t.stages[s].stream == stream }); at >= 0 {
			finals[at] = u.stage
		} else {
			firsts, finals = append(firsts, u.stage), append(finals, u.stage)
		}
	}
	return firsts, finals
}

// objectToHandover says why b, apart frames later, may not take a's bytes.
func (t *timeline) objectToHandover(a *root, finals []int, b *root, firsts []int, apart int) string {
	switch {
	case a.Role == plan.State || b.Role == plan.State:
		return "state shares with nothing"
	case apart >= t.Frames, apart == 0 && b.InPlaceOf == a.Name:
		return ""
	case a.toFrameEnd:
		return fmt.Sprintf("%q is kept until its frame ends", a.Name)
	case b.arrival() < 0:
		return fmt.Sprintf("%q is in use as its frame begins", b.Name)
	}
	for _, final := range finals {
		for _, first := range firsts {
			if !t.ordered(a, final, b, first, apart) {
				return fmt.Sprintf("stage %q may still use %q when stage %q uses %q",
					t.Stages[final].Name, a.Name, t.Stages[first].Name, b.Name)
			}
		}
	}
	return ""
}
