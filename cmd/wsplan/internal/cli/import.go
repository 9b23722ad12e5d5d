package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wsplan/wsplan/graph/onnx"
)

type modelFlags struct {
	dims  []string
	plain bool
	owner *cobra.Command
}

func (f *modelFlags) addTo(cmd *cobra.Command) {
	f.owner = cmd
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
			return writeOutput(cmd, output, yaml, args[0])
		},
	}
	f.addTo(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the pipeline to this `file`")
	return cmd
}

// dimValue matches the first of a list such as "batch=1,seq=128". A name may itself hold commas and spaces.
var dimValue = regexp.MustCompile(`(?s)^\s*(.+?)\s*=\s*(-?\d+)(?:[,\s]+|$)`)

func parseDims(flags []string) (map[string]int64, error) {
	dims := map[string]int64{}
	for _, flag := range flags {
		for rest, more := flag, true; more; more = rest != "" {
			match := dimValue.FindStringSubmatch(rest)
			if match == nil {
				return nil, fmt.Errorf("--dim %q: the form is name=N, with a whole number", flag)
			}
			value, err := strconv.ParseInt(match[2], 10, 64)
			if err != nil {
				return nil, fmt.Errorf("--dim %q: %w", flag, errors.Unwrap(err))
			}
			if earlier, given := dims[match[1]]; given && earlier != value {
				return nil, fmt.Errorf("--dim gives %q both %d and %d", match[1], earlier, value)
			}
			dims[match[1]], rest = value, rest[len(match[0]):]
		}
	}
	return dims, nil
}

// importModel reads the model from the revision, if there is one.
func (f *modelFlags) importModel(ctx context.Context, path string, at *revision) ([]byte, error) {
	dims, err := parseDims(f.dims)
	if err != nil {
		return nil, err
	}
	read := readModel
	if at != nil {
		read = at.read
	}
	model, err := read(path)
	if err != nil {
		return nil, err
	}
	options := onnx.Options{Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), Dims: dims, Plain: f.plain}
	yaml, err := onnx.Import(ctx, model, options)
	if err != nil && f.addSetValues(dims) {
		yaml, err = onnx.Import(ctx, model, options)
	}
	if err != nil {
		return nil, inFile{path, err}
	}
	return yaml, nil
}

// addSetValues lets --set stand in for a missing --dim, and reports whether it added any.
func (f *modelFlags) addSetValues(dims map[string]int64) (added bool) {
	flags, _ := f.owner.Flags().GetStringArray("set") // none, if the command lacks the flag
	values, _ := parseDims(flags)                     // none, if one is a formula
	for name, value := range values {
		if _, given := dims[name]; !given {
			dims[name], added = value, true
		}
	}
	return added
}

func readModel(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > onnx.MaxModelSize {
		return nil, inFile{path, errors.New("the file is larger than ONNX's limit of 2 GiB; save the model with its weights as external data")}
	}
	return io.ReadAll(io.LimitReader(file, onnx.MaxModelSize))
}
