package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func bomb(format string) string {
	text := "params:\n  p0: &a0 {name: s}\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("  p%d: &a%[1]d "+format+"\n", i, i-1)
	}
	return text + "stages: [*a29]"
}

func TestInputPastALimitIsRefusedWithinCaps(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the caps are Linux's")
	}
	needs(t, "sh")
	sized := func(size string) string { return "stages: [{name: s, workspace: {device: '" + size + "'}}]" }
	chain := "params:\n"
	for i := range 10_001 {
		chain += fmt.Sprintf("  p%d: p%d\n", i, i+1)
	}
	for name, text := range map[string]string{
		"file size":     strings.Repeat("# remark\n", 4<<20),
		"repeat":        "stages: [{name: s$i, repeat: {i: 1e18}}]",
		"nested repeat": "stages: [{name: s$i.$j, repeat: {i: 1000, j: 1000}}]",
		"stages":        "stages: [{name: a$i, repeat: {i: 250000}}, {name: b}]",
		"streams":       "stages: [{name: s$i, stream: s$i, repeat: {i: 1025}}]",
		"product":       "frames: 32\nstages: [{name: s$i, stream: s$(i % 1000), repeat: {i: 2000}}]",
		"frames":        "frames: 1e9\nstages: [{name: s}]",
		"history":       "buffers: {x: 1}\nstages: [{name: s, writes: x, reads: x@-33}]",
		"surfaces":      "buffers: {x: {size: 1, role: external, slots: 1e18}}\nstages: [{name: s, reads: x}]",
		"workers":       "stages: [{repeat: {i: 20000}, workers: w$i, stages: []}, {name: s$i, stream: s$i, repeat: {i: 100}}]",
		"busy workers":  "stages: [{repeat: {i: 20000}, workers: w$i, stages: [{name: s$i, stream: s$i}]}]",
		"auto_streams":  "auto_streams: 1e18\nstages: [{name: s}]",
		"time":          "stages: [{name: s, time: 1e100s}]",
		"opaque uses":   "stages: [{use: part.yaml, as: p$i, opaque: true, params: {n: i}, repeat: {i: 250000}}]",
		"params":        chain + "stages: [{name: s}]",
		"magnitude":     sized("9^9^9"),
		"depth":         sized(strings.Repeat("(", 1000) + "1"),
		"length":        sized(strings.Repeat("1+", 1<<20) + "1"),
		"name":          "stages: [{name: " + strings.Repeat("n", 5000) + "}]",
		"nesting":       strings.Repeat("{stages: [", 40) + strings.Repeat("]}", 40),
		"own anchor":    "stages: &s [{stages: *s}]",
		"own merge":     "stages: [&s {<<: *s}]",
		"alias bomb":    bomb("{stages: [*a%[2]d, *a%[2]d, *a%[2]d]}"),
		"merge bomb":    bomb("{<<: [*a%[2]d, *a%[2]d, *a%[2]d]}"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "p.yaml")
			write(t, path, text)
			write(t, filepath.Join(filepath.Dir(path), "part.yaml"), "params: {n: 1}\n"+sized("n"))
			// 1 GiB of memory, and 30 s of CPU.
			out, err := exec.Command("sh", "-c", `ulimit -d 1048576 && ulimit -t 30 && exec wsplan plan "$0"`, path).CombinedOutput()
			// A crash and a failed ulimit exit 2 as well, and may say "limit", but do not begin with the file.
			message, named := strings.CutPrefix(string(out), path)
			if fmt.Sprint(err) != "exit status 2" || !named || !strings.Contains(message, "limit") && !strings.Contains(message, "from 1 to") {
				t.Errorf("%v: %.2000s", err, out)
			}
		})
	}
}
