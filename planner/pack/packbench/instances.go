package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wsplan/wsplan/planner/pack"
	"github.com/wsplan/wsplan/planner/pack/internal/synthetic"
	"github.com/wsplan/wsplan/planner/pack/packcsv"
)

// An instance is loaded when its turn comes, so that only one is in memory.
type instance struct {
	name string
	load func() (pack.Problem, error)
}

func instancesOf(arg string) ([]instance, error) {
	info, err := os.Stat(arg)
	switch {
	case errors.Is(err, fs.ErrNotExist) && strings.Count(arg, ":") == 2:
		return generated(arg)
	case err != nil:
		return nil, err
	case !info.IsDir():
		return []instance{fromFile(arg)}, nil
	}
	entries, err := os.ReadDir(arg)
	var instances []instance
	for _, e := range entries {
		if strings.HasSuffix(strings.TrimSuffix(e.Name(), ".gz"), ".csv") {
			instances = append(instances, fromFile(filepath.Join(arg, e.Name())))
		}
	}
	if err == nil && len(instances) == 0 {
		err = fmt.Errorf("%s holds no .csv or .csv.gz file", arg)
	}
	return instances, err
}

func fromFile(path string) instance {
	return instance{filepath.Base(path), func() (pack.Problem, error) {
		file, err := os.Open(path)
		if err != nil {
			return pack.Problem{}, err
		}
		defer file.Close()
		table, err := packcsv.Read(path, file)
		if err != nil {
			return pack.Problem{}, err
		}
		return table.Problem, nil
	}}
}

func generated(spec string) (instances []instance, err error) {
	name, numbers, _ := strings.Cut(spec, ":")
	family, known := synthetic.Families[name]
	if !known {
		return nil, fmt.Errorf("unknown family %q: use one of %s", name, strings.Join(slices.Sorted(maps.Keys(synthetic.Families)), ", "))
	}
	var buffers, count int
	if _, err := fmt.Sscanf(numbers, "%d:%d", &buffers, &count); err != nil || min(buffers, count) < 1 {
		return nil, fmt.Errorf("%q is not FAMILY:BUFFERS:COUNT", spec)
	}
	for seed := range uint64(count) {
		instances = append(instances, instance{fmt.Sprintf("%s:%d #%d", name, buffers, seed), func() (pack.Problem, error) {
			return family.Make(buffers, seed), nil
		}})
	}
	return instances, nil
}

func disguised(originals []instance, copies uint64) (instances []instance) {
	for _, original := range originals {
		for seed := range copies {
			instances = append(instances, instance{fmt.Sprintf("%s ~%d", original.name, seed), func() (pack.Problem, error) {
				p, err := original.load()
				return synthetic.Disguise(p, seed), err
			}})
		}
	}
	return instances
}
