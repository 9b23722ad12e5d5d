package onnx_test

import (
	"maps"
	"testing"

	"github.com/wsplan/wsplan/graph/onnx"
)

// Each model follows the declaration of x as f32[n,6,h,w], and its y is for n=2 h=9 w=8.
var shapeCases = []struct{ model, y string }{
	{"y = Add x f32[5,1,6,1,1]", "f32[5,2,6,9,8]"},
	{"c = Less x 0.5; y = Where c f16[] f16[8]", "f16[2,6,9,8]"},
	{"y = EfficientNMS_ONNX_TRT x x max_output_boxes_per_class=7", "i32[14,3]"},
	{"y = Cast x to=9", "bool[2,6,9,8]"},
	{"y = QuantizeLinear x 0.5 i4[]", "i4[2,6,9,8]"},
	{"y = QuantizeLinear x 0.5 u2[]", "u2[2,6,9,8]"},
	{"y = QuantizeLinear x 0.5 i2[]", "i2[2,6,9,8]"},
	{"q = QuantizeLinear x 0.5; y = DequantizeLinear q f16[]", "f16[2,6,9,8]"},
	{"q,y,z = DynamicQuantizeLinear x", "f32[]"},
	{"d,y = Dropout x", "bool[2,6,9,8]"},
	{"opset 9; d,y = Dropout x", "f32[2,6,9,8]"},

	{"y = Reshape x [0,-1,3]", "f32[2,144,3]"},
	{"y = Reshape x [-1,16]", "f32[54,16]"},
	{"y = Flatten x axis=-1", "f32[108,8]"},
	{"y = Flatten x axis=4", "f32[864,1]"},
	{"y = Unsqueeze x [-1,0]", "f32[1,2,6,9,8,1]"},
	{"opset 11; u = Unsqueeze x axes=1,2; y = Squeeze u axes=1", "f32[2,1,6,9,8]"},
	{"p = GlobalMaxPool x; y = Squeeze p", "f32[2,6]"},
	{"y = Transpose x", "f32[8,9,6,2]"},
	{"y = Transpose x perm=0,2,3,1", "f32[2,9,8,6]"},
	{"y = Concat x x axis=-2", "f32[2,6,18,8]"},
	{"a,b,c,y = Split x axis=3", "f32[2,6,9,2]"},
	{"a,y = Split x axis=2 num_outputs=2", "f32[2,6,4,8]"},
	{"opset 11; a,y = Split x axis=1 split=2,4", "f32[2,4,9,8]"},
	{"y = Pad x [1,-2] _ [-1]", "f32[2,6,9,7]"},
	{"opset 9; y = Pad x pads=0,0,1,2,0,0,3,4", "f32[2,6,13,14]"},
	{"y = Tile x [1,2,3,1]", "f32[2,12,27,8]"},
	{"y = Expand x [3,1,1,1,1]", "f32[3,2,6,9,8]"},
	{"y = CenterCropPad x [4,20] axes=2,3", "f32[2,6,4,20]"},

	{"y = Slice x [1,-3] [9223372036854775807,100] [2,3] [2,1]", "f32[2,6,4,3]"},
	{"y = Slice x [-1] [-9223372036854775808] [2] [-4]", "f32[2,6,3,8]"},
	{"y = Slice x [5] [2] [3]", "f32[2,6,9,0]"},
	{"opset 9; y = Slice x starts=0,1 ends=1,-1", "f32[1,4,9,8]"},
	{"y = Gather x i64[4,5] axis=1", "f32[2,4,5,9,8]"},
	{"y = Gather x 0 axis=-1", "f32[2,6,9]"},
	{"y = GatherND x i64[7,2]", "f32[7,9,8]"},
	{"y = GatherElements x i64[1,2,3,4]", "f32[1,2,3,4]"},
	{"v,y = TopK x [3] axis=1", "i64[2,3,9,8]"},
	{"i = ArgMax x axis=1 keepdims=0; y = OneHot i 5 f16[2] axis=1", "f16[2,5,9,8]"},

	{"y = ReduceMean x [-1,1] keepdims=0", "f32[2,9]"},
	{"opset 13; y = ReduceMax x axes=2", "f32[2,6,1,8]"},
	{"y = ReduceSum x", "f32[1,1,1,1]"},
	{"y = ReduceSum x noop_with_empty_axes=1", "f32[2,6,9,8]"},
	{"l,y = LayerNormalization x f32[1] axis=2", "f32[2,6,1,1]"},
	{"b,y,v = BatchNormalization x f32[6] f32[6] f32[6] f32[6] training_mode=1", "f32[6]"},
	{"y = SoftmaxCrossEntropyLoss x i64[2,9,8]", "f32[]"},

	{"y = MatMul x f32[3,1,1,8,5]", "f32[3,2,6,9,5]"},
	{"y = MatMul f32[9] x", "f32[2,6,8]"},
	{"f = Flatten x; y = Gemm f f32[10,432] transB=1", "f32[2,10]"},
	{"y = Einsum x x equation=...ij,...kj->...ik", "f32[2,6,9,9]"},
	{"y = Einsum x f32[6,5] equation=bchw,cA", "f32[5,2,9,8]"},
	{"s = ReduceMax x [3] keepdims=0; y = LSTM s f32[2,28,9] f32[2,28,7]", "f32[2,2,6,7]"},
	{"opset 27; q = Reshape x [0,-1,12]; y,s = LinearAttention q f32[2,36,6] f32[2,36,10] q_num_heads=4 kv_num_heads=2", "f32[2,36,20]"},
	{"opset 27; q = Reshape x [0,-1,12]; o,y = LinearAttention q q q f16[2,2,6,6] q_num_heads=2 kv_num_heads=2", "f16[2,2,6,6]"},
	{"opset 27; r = Reshape x [0,0,-1]; o,y = CausalConvWithState r f32[6,1,4]", "f32[2,6,3]"},
	{"opset 23; a,y = Attention x x x _ x x", "f32[2,6,18,8]"},

	{"y = Conv x f32[4,3,3,3] group=2 strides=2,1 pads=1,0,1,0 dilations=1,2", "f32[2,4,5,4]"},
	{"y = Conv x f32[4,6,5,5] strides=2,2 auto_pad=SAME_UPPER", "f32[2,4,5,4]"},
	{"y = ConvTranspose x f32[6,2,3,3] group=3 strides=2,2 pads=1,1,1,1 output_padding=1,0", "f32[2,6,18,15]"},
	{"y = MaxPool x kernel_shape=3,3 strides=2,2 ceil_mode=1", "f32[2,6,4,4]"},
	{"y = AveragePool x kernel_shape=2,2 strides=2,2 pads=1,1,1,1 ceil_mode=1", "f32[2,6,5,5]"},
	{"y = MaxPool x kernel_shape=2,2 strides=2,2 pads=1,1,1,1 ceil_mode=1; state y f32[2,6,6,5]", "f32[2,6,6,5]"},
	{"y = Resize x _ [1.0,1.0,0.5,2.5]", "f32[2,6,4,20]"},
	{"y = Resize x _ [1.0,1.0,0.7,0.7]", "f32[2,6,6,5]"},
	{"y = Resize x _ _ [4,4] axes=2,3 keep_aspect_ratio_policy=not_smaller", "f32[2,6,5,4]"},
	{"opset 9; y = Upsample x [1.0,1.0,2.0,2.0]", "f32[2,6,18,16]"},
	{"p = Pad x [0,1] _ [2]; s = SpaceToDepth p blocksize=2; y = DepthToSpace s blocksize=2", "f32[2,6,10,8]"},
	{"y = GridSample x f32[2,3,4,2]", "f32[2,6,3,4]"},
	{"y = RoiAlign x f32[11,4] i64[11] output_height=7 output_width=5", "f32[11,6,7,5]"},
	{"r = Reshape x [0,-1,1]; y = STFT r 16 _ 64", "f32[2,24,33,2]"},
	{"r = Unsqueeze x [4]; y = DFT r onesided=1", "f32[2,6,9,5,2]"},
	{"y = RandomNormal shape=3,4 dtype=10", "f16[3,4]"},

	// Shapes that are computed.
	{"s = Shape x; b = Gather s 0; u = Unsqueeze b [0]; t = Concat u [-1] axis=0; y = Reshape x t", "f32[2,432]"},
	{"s = Shape x start=-2; t = Div s 2; u = Mod s 4; v = Concat t u axis=0; y = ConstantOfShape v value=[1]", "i64[4,4,1,0]"},
	{"s = Shape x; e = Equal s 6; t = Where e -1 s; y = Reshape x t", "f32[2,6,9,8]"},
	{"s = Shape x; a,b = Split s; p = ReduceProd b; t = Concat a p axis=0; y = Reshape x t", "f32[2,6,72]"},
	{"s = Shape x; l = Gather s -1; y = Range l -3 -2", "i64[6]"},
	{"s = Size x; m = Min s 100; l = Clip m 0 90; y = Range 0 l 1", "i64[90]"},
	{"s = Shape x; f = Cast s to=1; m = Mul f [1.0,1.0,1.5,1.5]; r = Floor m; t = Cast r to=7; y = Resize x _ _ t", "f32[2,6,13,12]"},
	{"z = ConstantOfShape [4] value=[0]; c = Concat [1,2,3,4] z axis=0; r = Reshape c [-1,2]; " +
		"f = Slice r [-1] [-9223372036854775807] [0] [-1]; t = Transpose f; p = Reshape t [-1]; y = Pad x p", "f32[2,6,16,11]"},
	{"c = Constant value_ints=3,-1; y = Reshape x c", "f32[3,288]"},

	// Shapes that only the file knows.
	{"y = Mystery x; state y f16[n,2*h+1,(w-1)//2]", "f16[2,19,3]"},
	{"p = Pad x [1,1] _ [2]; state p f32[n,6,tall,w]; y = Mystery p; state y u8[tall]", "u8[11]"},
	{"y = Relu x; state y f32[]", "f32[2,6,9,8]"},
	{"r = Relu x; state r f32[2,6,9,8]; y = Neg r", "f32[2,6,9,8]"},
}

const image = "in x f32[n,6,h,w]; "

var imageDims = dims{"n": 2, "h": 9, "w": 8}

func TestShapes(t *testing.T) {
	for _, c := range shapeCases {
		t.Run(c.model, func(t *testing.T) {
			got := layouts(outline(t, build(image+c.model+"; out y"), onnx.Options{Dims: imageDims}))["y"]
			if got != c.y {
				t.Errorf("y is %s, want %s", got, c.y)
			}
		})
	}
}

// Setting a param must give what importing with that value gives, or be refused.
func TestParamsAreRightOrRefused(t *testing.T) {
	values := []dims{imageDims, {"n": 1, "h": 1, "w": 1}, {"n": 1, "h": 9, "w": 8}, {"n": 0, "h": 4, "w": 4}, {"n": 6, "h": 14, "w": 3}, {"n": 3, "h": 201, "w": 128}}
	accepted, possible := 0, 0
	for _, c := range shapeCases {
		model, yamls := build(image+c.model+"; out y"), make([][]byte, len(values))
		for i, v := range values {
			yamls[i], _ = onnx.Import(t.Context(), model, onnx.Options{Dims: v, Plain: true})
		}
		for i, yaml := range yamls {
			for j, set := range values {
				if yaml == nil || i == j || yamls[j] == nil {
					continue
				}
				possible++
				got, err := load(t, yaml, set)
				if err != nil {
					continue
				}
				accepted++
				if got, want := layouts(got.Outline()), layouts(mustLoad(t, yamls[j]).Outline()); !maps.Equal(got, want) {
					t.Errorf("%s\nimported at %v and set to %v: %v, want %v", c.model, values[i], set, got, want)
				}
			}
		}
	}
	if accepted < possible*2/3 || possible < 10*len(shapeCases) {
		t.Errorf("only %d of %d settings of %d models were accepted", accepted, possible, len(shapeCases))
	}
}

func TestParamsBeyondTheModelAreRefused(t *testing.T) {
	model := build("in x f32[n,seq]; s = Shape x start=1; p = Slice f32[1,512] [0] s [1]; y = Add x p; out y")
	yaml := mustImport(t, model, onnx.Options{Dims: dims{"n": 1, "seq": 512}})
	for seq, ok := range map[int64]bool{1: true, 100: true, 513: false} {
		if _, err := load(t, yaml, dims{"n": 8, "seq": seq}); (err == nil) != ok {
			t.Errorf("seq=%d: %v", seq, err)
		}
	}
}
