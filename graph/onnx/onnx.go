// Package onnx turns an ONNX model into a pipeline file: a stage for each node
// that computes, a buffer for each tensor, and the weights as one external.
//
// It needs only the graph, not the weights' data. Shapes are inferred by the
// ONNX specification and checked against those that the file states; where
// inference has no answer the stated shape is used, and a size that neither
// gives is an error, never a guess.
package onnx

import (
	"context"
	"fmt"

	"github.com/wsplan/wsplan/graph/pipeline"
)

// MaxModelSize is the largest model that Import takes, in bytes. It is
// protobuf's own limit: larger models keep their weights in other files.
const MaxModelSize = 1<<31 - 1

const (
	maxNodes     = 100_000
	maxTensors   = 250_000
	maxParams    = 4000      // symbols, and as many conditions
	maxTextBytes = 32 << 20  // of names and formulas in the pipeline
	maxRecords   = 4_000_000 // nodes, attributes, names, dimensions and list items in a file
	maxRank      = 32
	maxElements  = 1 << 48 // in one tensor
	maxBytes     = 1 << 60 // in all tensors
	maxEvaluated = 4096    // elements in a tensor that feeds a shape
	maxEvalDepth = 1000
	maxEvalSteps = 1 << 21
	maxJoinSteps = 1 << 27 // after which concatenations copy
	maxTerms     = 64      // in a symbolic dimension

	// Longer names are cut.
	maxNameBytes  = 4000
	maxParamBytes = 100
)

// Options says how to import a model.
type Options struct {
	// Name is the pipeline's name. If empty, the pipeline has none, and so
	// takes its file's.
	Name string
	// Dims gives each symbolic dimension a value, which becomes the default of
	// a param. A name that the model lacks is an error.
	Dims map[string]int64
	// Plain gives every tensor a buffer of its own: no views, no inplace.
	Plain bool
}

// Import returns the pipeline, as YAML, of the model in a .onnx file's bytes.
func Import(ctx context.Context, model []byte, opts Options) ([]byte, error) {
	var yaml []byte
	failed := attempt(func() {
		net := infer(ctx, decodeModel(model), opts.Dims)
		if !opts.Plain {
			net.share()
		}
		yaml = net.pipeline(opts.Name)
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if failed != nil {
		return nil, failed
	}
	// Pipelines have limits of their own, which their reader knows best.
	file, err := pipeline.Parse("imported.yaml", yaml)
	if err == nil {
		_, err = file.Graph(ctx, pipeline.Options{})
	}
	if err != nil {
		return nil, fmt.Errorf("the model does not fit in a pipeline: %w", err)
	}
	return yaml, nil
}

// A failure ends a rule, or the import, from any depth. It travels as a panic
// that attempt recovers, so that rules read like the formulas they are.
type failure struct {
	text string
	// undecided means that the model may be sound, but that inference cannot
	// tell a size. A shape stated in the file can then stand in.
	undecided bool
}

func (f *failure) Error() string { return f.text }

func fail(format string, args ...any) {
	panic(&failure{text: fmt.Sprintf(format, args...)})
}

func tooMany(limit int, what string) {
	fail("the model has more than %d %s, which is the limit; import it in parts", limit, what)
}

func undecided(format string, args ...any) {
	panic(&failure{text: fmt.Sprintf(format, args...), undecided: true})
}

func attempt(work func()) (failed *failure) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *failure:
			failed = r
		default:
			panic(r)
		}
	}()
	work()
	return nil
}

// about prefixes what work fails with by its subject.
func about(subject func() string, work func()) {
	if f := attempt(work); f != nil {
		fail("%s: %s", subject(), f.text)
	}
}
