package onnx_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/graph/onnx"
)

// Each model is imported once with h as a count of up to 9, and once for each h that it accepts.
func TestALimitHoldsForEveryCount(t *testing.T) {
	cases := []string{
		"a,b,y = Split x axis=2 num_outputs=3", "y = Slice x [-3] [4] [2]", "y = Slice x [-7] [2] [2] [2]", "y = Slice x [2] [-9] [2] [-1]",
		"y = Pad x [-2,-1] _ [2]", "t = Transpose x perm=2,0,1,3; s = Shape t end=1; r = Concat s [-1] axis=0; y = Reshape x r",
		"s = Shape x start=2 end=3; d = Sub [12] s; y = ConstantOfShape d", "s = Shape x start=2 end=3; d = Mod [20] s; y = ConstantOfShape d",
		"s = Shape x start=2 end=3; d = Div [20] s; y = ConstantOfShape d", "s = Shape x start=2 end=3; y = Slice f32[30] s [20]",
		"s = Shape x start=2 end=3; e = Equal s 3; d = Where e [50] [1]; y = ConstantOfShape d",
		"s = Shape x start=2 end=3; d = Sub s [6]; a = Abs d; y = ConstantOfShape a", "y = Add x f32[5,1]",
	}
	for _, c := range shapeCases {
		if !strings.Contains(c.model, "state") && !strings.Contains(c.model, "opset") {
			cases = append(cases, c.model)
		}
	}
	limited, compared := 0, 0
	for _, source := range cases {
		counted := "in all f32[2,6,9,8]; in keep bool[9]; x = Compress all keep axis=2; " + source + "; out y"
		yaml, err := onnx.Import(t.Context(), build(counted), onnx.Options{})
		if err != nil {
			continue
		}
		limited++
		limit := bufferNamed(t, mustLoad(t, yaml).Outline(), "y")
		for h := range 10 {
			yaml, err := onnx.Import(t.Context(), build(fmt.Sprintf("in x f32[2,6,%d,8]; %s; out y", h, source)), onnx.Options{})
			if err != nil {
				continue
			}
			compared++
			if y := bufferNamed(t, mustLoad(t, yaml).Outline(), "y"); y.Size > limit.Size {
				t.Errorf("%s\nat h=%d y is %v, above its limit %v", source, h, y.Shape, limit.Shape)
			}
		}
	}
	if limited < len(cases)*9/10 || compared < 5*limited {
		t.Errorf("only %d of %d models have a limit, and %d sizes were compared with one", limited, len(cases), compared)
	}
}
