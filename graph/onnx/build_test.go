package onnx_test

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/graph/onnx"
	"github.com/wsplan/wsplan/graph/pipeline"
)

// message is an encoded protobuf message.
type message []byte

func (m message) bytes(field protowire.Number, data []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), data)
}

func (m message) text(field protowire.Number, s string) message { return m.bytes(field, []byte(s)) }

func (m message) int(field protowire.Number, n int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(n))
}

// numbers adds a list of integers or, where written with a point, of floats.
func (m message) numbers(ints, floats protowire.Number, list []string) message {
	for _, word := range list {
		if n, err := strconv.ParseInt(word, 10, 64); err == nil {
			m = m.int(ints, n)
		} else if f, err := strconv.ParseFloat(word, 32); err == nil {
			m = protowire.AppendFixed32(protowire.AppendTag(m, floats, protowire.Fixed32Type), math.Float32bits(float32(f)))
		}
	}
	return m
}

var typeCodes = map[string]int64{"f32": 1, "u8": 2, "i8": 3, "i32": 6, "i64": 7, "string": 8, "bool": 9, "f16": 10, "i4": 22, "u2": 25, "i2": 26}

// splitShape splits "f32[2,3]".
func splitShape(word string) (head string, list []string, ok bool) {
	head, rest, ok := strings.Cut(strings.TrimSuffix(word, "]"), "[")
	return head, strings.FieldsFunc(rest, func(r rune) bool { return r == ',' }), ok
}

func valueInfo(name, shape string) message {
	dtype, dims, ranked := splitShape(shape)
	var list message
	for _, d := range dims {
		if n, err := strconv.ParseInt(d, 10, 64); err == nil {
			list = list.bytes(1, message{}.int(1, n))
		} else {
			list = list.bytes(1, message{}.text(2, d))
		}
	}
	tensor := message{}.int(1, typeCodes[dtype])
	if ranked {
		tensor = tensor.bytes(2, list)
	}
	return message{}.text(1, name).bytes(2, message{}.bytes(1, tensor))
}

// literal encodes "3" and "[1,2.5]" as tensors, and "f32[2,3]" as one whose data is elsewhere.
func literal(word string) (tensor message, ok bool) {
	dtype, list, isList := splitShape(word)
	switch _, err := strconv.ParseFloat(word, 64); {
	case isList && dtype != "":
		return tensor.numbers(1, 99, list).int(2, typeCodes[dtype]), true
	case isList:
		tensor = tensor.int(1, int64(len(list)))
	case err == nil:
		list = []string{word}
	default:
		return nil, false
	}
	dtype = "i64"
	if strings.Contains(word, ".") {
		dtype = "f32"
	}
	return tensor.int(2, typeCodes[dtype]).numbers(7, 4, list), true
}

// build encodes a model from statements parted by semicolons:
//
//	opset 13; in x f32[n,3]; y,z = Op x [1,2] _ axis=1; state y f32[n]; out y
//
// An operand of _ is left out. A node is named after its first output, and ms.Op is of the domain com.microsoft.
// Subgraphs follow, parted by bars: the attribute body=@1 is the next one, and @2 the one after.
func build(source string) []byte { return model(buildGraph(strings.SplitN(source, "|", 6))) }

func buildGraph(sources []string) (g message, opset int64) {
	opset = 21
	for i, statement := range strings.Split(sources[0], ";") {
		words := strings.Fields(statement)
		switch w := append(slices.Clone(words), "", "", ""); {
		case w[0] == "opset":
			opset, _ = strconv.ParseInt(w[1], 10, 64)
		case w[1] != "=":
			if field, ok := map[string]protowire.Number{"in": 11, "out": 12, "state": 13}[w[0]]; ok {
				g = g.bytes(field, valueInfo(w[1], w[2]))
			}
		case len(words) > 2:
			outputs := strings.Split(w[0], ",")
			op, microsoft := strings.CutPrefix(w[2], "ms.")
			node := message{}.text(3, outputs[0]+"_node").text(4, op)
			if microsoft {
				node = node.text(7, "com.microsoft")
			}
			for _, name := range outputs {
				node = node.text(2, name)
			}
			for j, word := range words[3:] {
				if key, value, ok := strings.Cut(word, "="); ok {
					node = node.bytes(5, attribute(key, value, sources))
					continue
				}
				if tensor, ok := literal(word); ok {
					word = fmt.Sprint("c", len(sources), "_", i, "_", j)
					g = g.bytes(5, tensor.text(8, word))
				}
				node = node.text(1, strings.TrimPrefix(word, "_"))
			}
			g = g.bytes(1, node)
		}
	}
	return g, opset
}

func attribute(key, value string, sources []string) message {
	m := message{}.text(1, key)
	if key == "value" {
		tensor, _ := literal(value)
		return m.bytes(5, tensor)
	}
	for ahead := 1; ahead < len(sources); ahead++ {
		if value == fmt.Sprint("@", ahead) {
			subgraph, _ := buildGraph(sources[ahead:])
			return m.bytes(6, subgraph)
		}
	}
	return m.text(4, value).numbers(8, 7, strings.Split(value, ","))
}

func model(graph message, opset int64) []byte {
	return message{}.int(1, 10).bytes(7, graph).bytes(8, message{}.int(2, opset))
}

type dims = map[string]int64

func mustImport(t *testing.T, model []byte, options onnx.Options) []byte {
	t.Helper()
	yaml, err := onnx.Import(t.Context(), model, options)
	if err != nil {
		t.Fatal(err)
	}
	return yaml
}

func load(t *testing.T, yaml []byte, set dims) (*graph.Graph, error) {
	t.Helper()
	file, err := pipeline.Parse("test.yaml", yaml)
	if err != nil {
		t.Fatal(err)
	}
	var options pipeline.Options
	for name, value := range set {
		options.Set = append(options.Set, pipeline.Override{Param: name, Value: fmt.Sprint(value)})
	}
	return file.Graph(t.Context(), options)
}

func mustLoad(t *testing.T, yaml []byte) *graph.Graph {
	t.Helper()
	g, err := load(t, yaml, nil)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func outline(t *testing.T, model []byte, options onnx.Options) *plan.Plan {
	t.Helper()
	return mustLoad(t, mustImport(t, model, options)).Outline()
}

// layouts returns each buffer's type and shape, as in "f32[2,3]".
func layouts(p *plan.Plan) map[string]string {
	all := map[string]string{}
	for _, b := range p.Buffers {
		all[b.Name] = b.DType + strings.ReplaceAll(fmt.Sprint(b.Shape), " ", ",")
	}
	return all
}
