package onnx_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/graph/onnx"
)

const (
	whileLoop = "in x f32[2]; in go bool[]; y = Loop _ go x body=@1; out y" +
		"| in i i64[]; in c bool[]; in a f32; b = Concat a x axis=0; out go; out b"
	groupQuery = "in q f32[1,s,32]; in past f32[1,2,p,16]; in mask i64[1,p+1]; total = Shape mask start=1; " +
		"y,keys = ms.GroupQueryAttention q q q past past total total num_heads=2 kv_num_heads=2; out keys"
)

var refusals = []struct {
	model string
	dims  dims
	says  string // parts of the message, between bars
}{
	{"in x f32[n,seq]; y = Relu x", nil, `"x"|--dim n=N --dim seq=N`},
	{"in x f32[?,3]; y = Relu x", nil, "--dim x_0=N"},
	{"in x f32[batch-size]; y = Relu x", nil, `--dim "batch-size=N"`},
	{"in x f32[past+1]; y = Relu x", nil, "--dim past=N"},
	{"in x f32[n]; y = Relu x", dims{"N": 1}, `no dimension "N"|"n"`},
	{"in x f32[2]; y = Relu x", dims{"n": 1}, "fixed shapes"},
	{"in x f32[n]; y = Relu x", dims{"n": -1}, "from 0"},
	{"in x f32[n]; y = Relu x; out y f32[m]", dims{"n": 1, "m": 2}, `"m" follows from the inputs`},
	{"in x f32; y = Relu x", nil, `input "x"|no shape`},
	{"in x string[2]; y = Identity x", nil, `input "x"|string`},
	{"in x f32[2]; y = Mystery x; out y i64[1,found]", nil, "y_node|--dim found=N"},
	{"in x f32[2]; y = Mystery x; out y f32[]", nil, "y_node|[1] for a scalar"},
	{"in x f32[2]; y = Mystery x; out y i64[1,0]", nil, "y_node|do not know"},
	{"in x f32[9]; a = NonZero x; y = Squeeze a", nil, "y_node|depends on data|--shape"},
	{"in x f32[2,n]; a = Mystery x; state a f32[2,1]; y = Relu a; out y f32[2,n]", dims{"n": 8}, "y_node|stale"},
	{"in x f32[n,4]; a = Mystery x; state a f32[1,4]; y = Relu a", dims{"n": 8}, `a_node|smaller batch|--shape "a=[N,...]"`},
	{"in x f32[p,4]; in k f32[s,4]; in m f32[p+1]; y = Concat x k axis=0; out y f32[p+1,4]", dims{"p": 0, "s": 9}, `"m"|"y"|--dim "p+1=9"`},
	{"in x f32[p]; in k f32[s]; in m f32[p+1]; c = Concat x k axis=0; y = Add c m", dims{"p": 3, "s": 9}, `y_node|"m"|--dim "p+1=M"`},
	{
		"in x f32[n]; in u f32; a = Mystery x; b = Relu a; c,d = Enigma b; state d f32[n]; e = Riddle d", nil,
		`5 shapes are missing|--dim n=N|--shape "u=[N,...]"|--shape "a=TYPE[N,...]"|"c=TYPE|"e=TYPE`,
	},
	{"in x f32[9]; y = Slice x [-1] [9223372036854775807] [0] [-1]", nil, "y_node|disagree"},
	{"in x f32[2]; in s i64[1]; t = Neg s; y = Reshape x t", nil, `y_node|depends on data|"t"`},
	{"in x f32[2]; y = Reshape x i64[1]", nil, "y_node|external data"},
	{"in x f32[2]; s = CumSum [2] 0; y = Reshape x s", nil, "y_node|s_node|does not evaluate"},
	{"in x f32[2]; y = Search x body=@1; out y f32[2] | out x", nil, "y_node|subgraph"},
	{whileLoop, nil, "y_node|--dim y_node_trips=N"},
	{"in x f32[2]; in c bool[]; y = If c then_branch=@1 else_branch=@2 | a = Mystery x; out a | b = Enigma x; out b", nil, `2 shapes|"a=|"b=`},
	{"in x f32[2]; in c bool[]; y = If c then_branch=@1 else_branch=@2 | a = Cast x to=7; out a | out x", nil, "y_node|one type"},
	{groupQuery, dims{"p": 0, "s": 9}, `y_node|"keys"|"mask"|--dim "p+1=M"`},
	{groupQuery, dims{"p": 20, "s": 9}, `y_node|"keys"|"mask"|--dim "p+1=M"`},
	{"in x f32[2]; y = Mystery x", nil, `"y_node" (Mystery)|unknown|--shape`},
	{"in x f32[2]; y = SplitToSequence x", nil, "y_node|sequences"},
	{"opset 6; in x f32[2]; y = Relu x", nil, "opset 6"},
	{"in x f32[2]; y = Relu x; out y f32[3]", nil, "y_node|states|[3]|[2]"},
	{"in x f32[2]; y = Add x f32[3]; out y f32[2]", nil, "y_node|broadcast"},
	{"in x f32[7]; y = Reshape x [2,-1]", nil, "y_node|cannot become"},
	{"in x f32[1,1,2]; y = Conv x f32[1,1,9]", nil, "y_node|[1 1 -6]"},
	{"in x f32[1,1,2]; y = Conv x f32[1,1,1] strides=0", nil, "y_node|zero"},
	{"in x f32[2]; y = Add x z; z = Relu y", nil, `y_node|"y"|cycle`},
	{"in x f32[2]; y = Add x z", nil, `y_node|"z"|no node writes`},
	{"in x f32[2]; y = Relu x; y = Neg x", nil, "twice"},
	{"in x f32[2]; y = Relu x; out z", nil, `"z"`},
	{"in x f32[2]; y = Relu 1.0", nil, "nothing to plan"},
	{"in x f32[4000000000,4000000000]; y = Relu x", nil, "2^48"},
	{"in x f32[2]; y = Tile x [9223372036854775807]", nil, "y_node|64 bits"},
	{"in x f32[2]; r = Range 0 1000000000 1; s = ReduceMax r; y = Reshape x s", nil, "y_node|limit of 4096"},
}

func TestRefusals(t *testing.T) {
	for _, c := range refusals {
		_, err := onnx.Import(t.Context(), build(c.model), onnx.Options{Dims: c.dims})
		for part := range strings.SplitSeq(c.says, "|") {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%s\ngives %v, which lacks %s", c.model, err, part)
			}
		}
	}
}

func TestDamagedFiles(t *testing.T) {
	whole := build("in x f32[2,3]; r = Reshape x [-1]; y = Relu r; out y")
	files := map[string]string{"name: pipeline\n": "not an ONNX", "PK\x03\x04": "not an ONNX", "version https://git-lfs.github.com/spec/v1": "git lfs pull"}
	for n := range whole {
		files[string(whole[:n])] = "truncated"
	}
	for file, says := range files {
		if _, err := onnx.Import(t.Context(), []byte(file), onnx.Options{}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q gives %v, which lacks %q", file, err, says)
		}
	}
}

func TestTooManyNodes(t *testing.T) {
	nodes := slices.Repeat(message{}.bytes(1, nil), 100_001)
	if _, err := onnx.Import(t.Context(), model(nodes, 20), onnx.Options{}); err == nil || !strings.Contains(err.Error(), "100000 nodes") {
		t.Error(err)
	}
}

func TestCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := onnx.Import(ctx, build("in x f32[2]; y = Relu x"), onnx.Options{}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestOddNamesSurvive(t *testing.T) {
	names := []string{
		"x", "weights", "no", "null", "~", "1", "010", "1e3", "<<", "a: b", "a, b", "#c", "- d", "*e", "&f", "[g]", "{h}",
		"$i", "$(j)", "$$", " k ", "l\nm", "n\r\n", "\t", "\x00", `"'\`, "é", "\u2028", "\ufeff", "😀", "x:device",
		"---", "2001-01-01", "true", "a - b ", strings.Repeat("long ", 600),
	}
	g := message{}.bytes(11, valueInfo(names[0], "f32[2]")).bytes(5, message{}.int(2, 1).text(8, "w"))
	for i, name := range names[1:] {
		g = g.bytes(1, message{}.text(1, names[i]).text(1, "w").text(2, name).text(3, name).text(4, "Add"))
	}
	// Neither invalid UTF-8 nor a repeated or missing node name is legal in a pipeline.
	g = g.bytes(1, message{}.text(1, "x").text(2, "\xff").text(3, "no").text(4, "Neg"))
	g = g.bytes(1, message{}.text(1, "\xff").text(2, `\xff`).text(4, "Neg"))

	p := outline(t, model(g, 20), onnx.Options{Name: "a: $b"})
	for i, name := range names[1:] {
		if s := p.Stages[i]; s.Name != name || s.Reads[0] != names[i] || s.Writes[0] != name || s.InPlace[0].Out != name {
			t.Errorf("%q became %+v", name, s)
		}
	}
	last := p.Stages[len(p.Stages)-2:]
	if got, want := fmt.Sprintln(p.Name, last[0].Name, last[1].Name, last[1].Reads, last[1].Writes), "a: $b no_2 Neg_36 [\\xff_2] [\\xff]\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// A pipeline expands $ in a name, but not in an op.
func TestADollarInAnOperatorSurvives(t *testing.T) {
	s := outline(t, build("in x f32[2]; y = My$Op x; out y f32[2]"), onnx.Options{}).Stages[0]
	if s.Op != "My$Op" {
		t.Errorf("the op is %q", s.Op)
	}
}

func TestOddDimensionNames(t *testing.T) {
	given := dims{"max": 2, "batch-size": 3, "batch_size": 5, "2d": 7, "é": 11, "q1": 13, "KiB": 17, "null": 19}
	model := build("in x u8[max,batch-size,batch_size,2d,é,KiB,null,q1]; a,y = Split x axis=-1; out y")
	if got, want := layouts(outline(t, model, onnx.Options{Dims: given}))["y"], "u8[2,3,5,7,11,17,19,6]"; got != want {
		t.Errorf("y is %s, want %s", got, want)
	}
}

// Nodes need not have names of their own, and the tensors within a call are named after its node.
func TestALoopHasScratchForEachCallOfLikeName(t *testing.T) {
	node := func(out, op, in string) message { return message{}.text(1, in).text(2, out).text(4, op) }
	function := message{}.text(1, "F").text(4, "p").text(5, "r").bytes(7, node("q", "Neg", "p")).bytes(7, node("r", "Neg", "q"))
	loop := build("in x f32[1024]; y = Loop 3 _ x body=@1; out y | in i; in go; in a; b = F a; c = F b; out go; out c")
	scratch := func(model []byte) int64 {
		p := outline(t, message(model).bytes(25, function), onnx.Options{})
		return bufferNamed(t, p, plan.WorkspaceName("y_node", req.Device)).Size
	}
	apart, alike := scratch(loop), scratch(bytes.ReplaceAll(loop, []byte("c_node"), []byte("b_node")))
	if alike != apart || apart < 4*4096 {
		t.Errorf("the scratch is %d bytes with one name and %d with two; want room for b, c and each call's q in both", alike, apart)
	}
}
