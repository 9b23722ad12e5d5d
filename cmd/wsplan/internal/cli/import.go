package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wsplan/wsplan/graph/onnx"
)

// maxModelBytes is protobuf's own limit. Larger models keep their weights in other files.
const maxModelBytes = 1<<31 - 1

type modelFlags struct {
	dims  []string
	plain bool
}

func (f *modelFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.dims, "dim", nil, "give a model's symbolic dimension a value, as `name=N`; may be repeated")
	cmd.Flags().BoolVar(&f.plain, "plain", false, "import a model with no views and no inplace")
}

func importCommand() *cobra.Command {
	var f modelFlags
	var output string
	cmd := &cobra.Command{
		Use:     "import MODEL.onnx",
		Short:   "Make a pipeline from an ONNX model",
		Long:    "Make a pipeline with one stage for each node. The model's weights file need not be there.",
		Example: "  wsplan import resnet50.onnx --dim batch=8 -o resnet50.yaml",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			yaml, err := f.importModel(cmd.Context(), args[0], nil)
			if err != nil {
				return err
			}
			return deliver(cmd, output, yaml, args[0])
		},
	}
	f.addTo(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the pipeline to this `file`")
	return cmd
}

// importModel reads the model from the revision, if there is one.
func (f *modelFlags) importModel(ctx context.Context, path string, at *revision) ([]byte, error) {
	options := onnx.Options{Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), Dims: map[string]int64{}, Plain: f.plain}
	for _, dim := range f.dims {
		split := strings.LastIndexByte(dim, '=')
		value, err := strconv.ParseInt(strings.TrimSpace(dim[split+1:]), 10, 64)
		if split <= 0 || err != nil {
			return nil, fmt.Errorf("--dim %q: the form is name=N, with a whole number", dim)
		}
		options.Dims[dim[:split]] = value
	}
	read := readModel
	if at != nil {
		read = at.read
	}
	model, err := read(path)
	if err != nil {
		return nil, err
	}
	yaml, err := onnx.Import(ctx, model, options)
	if err != nil {
		return nil, inFile{path, err}
	}
	return yaml, nil
}

func readModel(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxModelBytes {
		return nil, inFile{path, fmt.Errorf("the file is larger than the limit of %d bytes that ONNX has", maxModelBytes)}
	}
	return io.ReadAll(io.LimitReader(file, maxModelBytes))
}
