package onnx_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/wsplan/wsplan/graph/onnx"
)

func ExampleImport() {
	model, err := os.ReadFile("../../testdata/onnx/resnet50_dynamic.onnx")
	if err != nil {
		log.Fatal(err)
	}
	yaml, err := onnx.Import(context.Background(), model, onnx.Options{Dims: map[string]int64{"batch": 8}})
	if err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(string(yaml)) {
		if strings.Contains(line, "batch:") || strings.Contains(line, "role: input") {
			fmt.Println(strings.TrimSpace(line))
		}
	}
	// Output:
	// batch: 8
	// input: {shape: [batch, 3, 224, 224], dtype: f32, role: input}
}
