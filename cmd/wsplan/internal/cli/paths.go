package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

func isPlan(path string) bool  { return hasExtension(path, ".json") }
func isModel(path string) bool { return hasExtension(path, ".onnx") }
func isYAML(path string) bool  { return hasExtension(path, ".yaml", ".yml") }

// planPath returns where a pipeline's plan is kept.
func planPath(pipeline, profile string) string {
	if profile != "" {
		profile = "." + profile
	}
	return strings.TrimSuffix(pipeline, filepath.Ext(pipeline)) + profile + ".plan.json"
}

// expand replaces each folder by the pipelines in it.
func expand(args []string) (paths []string, err error) {
	for _, arg := range args {
		entries, err := os.ReadDir(arg)
		if err != nil {
			paths = append(paths, arg)
			continue
		}
		if entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !isYAML(e.Name()) }); len(entries) == 0 {
			return nil, inFile{arg, errors.New("the folder holds no .yaml file")}
		}
		for _, entry := range entries {
			paths = append(paths, filepath.Join(arg, entry.Name()))
		}
	}
	return paths, nil
}

// fixCommand returns the command that writes a pipeline's plans, to paste into a shell.
func fixCommand(path string, flags ...string) string {
	if strings.Trim(strings.ToLower(path), `abcdefghijklmnopqrstuvwxyz0123456789_-+./\:`) != "" {
		path = "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return strings.Join(slices.Concat([]string{"wsplan plan -w"}, flags, []string{path}), " ")
}
