package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/planner/internal/liveness"
	"github.com/wsplan/wsplan/planner/internal/schedule"
	"github.com/wsplan/wsplan/planner/internal/text"
)

// sheet is one plan. Its names are ready to show, and its parts refer to each
// other by index. Column i is the i-th launch; the frame begins in column -1,
// and ends in the column after the last launch.
type sheet struct {
	Label    string    `json:"label"`
	Facts    string    `json:"facts"`
	Notes    []note    `json:"notes,omitempty"`
	Compared bool      `json:"compared,omitempty"`
	Legend   []key     `json:"legend"`
	Streams  []string  `json:"streams"`
	Stages   []stage   `json:"stages"`
	Waits    []wait    `json:"waits"`
	Buffers  []buffer  `json:"buffers"` // the plan's, then those that only the base has
	Memories [3]memory `json:"memories"`

	plan    *plan.Plan
	members int // of the merged plan that this belongs to, if any
	stageAt map[string]int
}

type stage struct {
	Name   string `json:"name"`
	Op     string `json:"op,omitempty"`
	Stream int    `json:"stream"`
	Reads  []int  `json:"reads,omitempty"`
	Writes []int  `json:"writes,omitempty"`
	Clears []int  `json:"clears,omitempty"`
	Change change `json:"change,omitempty"`
}

type wait struct {
	Stage  int    `json:"stage"`
	For    int    `json:"for"`
	ByHost bool   `json:"byHost,omitempty"`
	Back   int    `json:"back,omitempty"`
	Added  bool   `json:"added,omitempty"`
	Text   string `json:"text"`
	Change change `json:"change,omitempty"`
}

type buffer struct {
	Name string `json:"name"`
	Kind string `json:"kind"` // a role, or workspace, or view
	place
	Layout    string   `json:"layout,omitempty"`
	Parts     []string `json:"parts,omitempty"`
	Params    []string `json:"params,omitempty"`
	Owner     *int     `json:"owner,omitempty"` // the stage whose workspace it is
	ViewOf    *int     `json:"viewOf,omitempty"`
	InPlaceOf *int     `json:"inPlaceOf,omitempty"`
	Change    change   `json:"change,omitempty"`
	Was       *place   `json:"was,omitempty"` // in the base, if that differs
}

// place is where and when a buffer lies.
type place struct {
	Memory req.Memory `json:"memory"`
	Size   exact      `json:"size"`
	// Offsets has one entry for each copy; frames take them in turn.
	Offsets []exact `json:"offsets,omitempty"`
	// Height is the bytes that a copy occupies; 0 for what is not on the map.
	Height int64 `json:"height,omitempty"`
	// It is in use in the columns [From, To), and its bytes stay held up to Until.
	// Buffers in place of each other meet in the middle of their stage's column.
	From  float64 `json:"from"`
	To    float64 `json:"to"`
	Until float64 `json:"until"`
}

// exact is bytes that reach the script as a string, since its numbers have 53 bits.
type exact int64

func (e exact) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(e), 10), nil }

func newSheet(p *plan.Plan, members int) *sheet {
	s := &sheet{Label: visible(p.Label()), plan: p, members: members, stageAt: map[string]int{},
		Legend: []key{}, Streams: []string{}, Stages: []stage{}, Waits: []wait{}, Buffers: []buffer{}}
	bufferAt := indexBuffers(p)
	s.addStages(bufferAt)
	for i := range p.Buffers {
		s.addBuffer(&p.Buffers[i], bufferAt)
	}
	models, launches := liveness.Models(p), schedule.Of(p)
	for _, m := range req.Memories() {
		s.addMemory(m, models.At(m).Lives(launches))
	}
	for i := range s.Buffers {
		if out := &s.Buffers[i]; out.InPlaceOf != nil && out.Height > 0 {
			out.From += 0.5
			s.Buffers[*out.InPlaceOf].To -= 0.5
		}
	}
	return s
}

func indexBuffers(p *plan.Plan) map[string]int {
	at := make(map[string]int, len(p.Buffers))
	for i := range p.Buffers {
		at[p.Buffers[i].Name] = i
	}
	return at
}

func (s *sheet) addBuffer(b *plan.Buffer, bufferAt map[string]int) {
	shown := buffer{Name: visible(b.Name), Kind: b.Role.String(), Layout: describeLayout(b.Layout),
		place: place{Memory: b.Memory, Size: exact(b.Size)}}
	switch {
	case b.WorkspaceOf != "":
		shown.Kind, shown.Owner = "workspace", new(s.stageAt[b.WorkspaceOf])
	case b.View != "":
		shown.Kind, shown.ViewOf = "view", new(bufferAt[b.View])
	case b.InPlaceOf != "":
		shown.InPlaceOf = new(bufferAt[b.InPlaceOf])
	}
	for _, offset := range b.Offsets {
		if !slices.Contains(shown.Offsets, exact(offset)) {
			shown.Offsets = append(shown.Offsets, exact(offset))
		}
	}
	for _, part := range b.Parts {
		shown.Parts = append(shown.Parts, visible(part.Name)+" "+req.FormatSize(part.Size))
	}
	for _, param := range b.Params {
		shown.Params = append(shown.Params, visible(param))
	}
	s.Buffers = append(s.Buffers, shown)
}

func describeLayout(l plan.Layout) string {
	if l.DType == "" {
		return ""
	}
	var dims []string
	for _, dim := range l.Shape {
		dims = append(dims, strconv.FormatInt(dim, 10))
	}
	words := visible(l.DType) + " [" + strings.Join(dims, " × ") + "]"
	if l.RowBytes > 0 {
		words += ", rows of " + text.Commas(l.RowBytes) + " B"
	}
	return words
}

func (s *sheet) addStages(bufferAt map[string]int) {
	indices := func(names []string) (list []int) {
		for _, name := range names {
			list = append(list, bufferAt[name])
		}
		return list
	}
	streamAt := map[string]int{}
	for i, st := range s.plan.Stages {
		if _, known := streamAt[st.Stream]; !known {
			streamAt[st.Stream], s.Streams = len(s.Streams), append(s.Streams, visible(st.Stream))
		}
		s.stageAt[st.Name] = i
		s.Stages = append(s.Stages, stage{Name: visible(st.Name), Op: visible(st.Op), Stream: streamAt[st.Stream],
			Reads: indices(st.Reads), Writes: indices(st.Writes), Clears: indices(st.Clears)})
	}
	for i, st := range s.plan.Stages {
		for _, w := range st.Waits {
			s.Waits = append(s.Waits, wait{Stage: i, For: s.stageAt[w.For], ByHost: w.By == plan.ByHost,
				Back: w.Back, Added: w.Added != "", Text: describeWait(w)})
		}
	}
}

func describeWait(w plan.Wait) string {
	words := string(w.By) + " wait"
	if w.Back > 0 {
		words += ", " + text.Count(w.Back, "frame") + " back"
	}
	switch {
	case w.Saves > 0:
		words += ", added to save " + req.FormatSize(w.Saves)
	case w.Added != "":
		words += ", added to save memory"
	}
	return words
}
