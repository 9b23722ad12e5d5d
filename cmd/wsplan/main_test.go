package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wsplan/wsplan/cmd/wsplan/internal/cli"
)

const repository = "../.."

// hermetic keeps the machine's GPU and git settings away from scripts.
var hermetic = []string{
	"CUDA_VISIBLE_DEVICES=", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
	"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.invalid",
	"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.invalid",
}

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"wsplan": main}) }

// TestScripts runs testdata/*.txtar, with two commands of its own:
//
//	status N ARG...        runs wsplan, and wants that exit status
//	replace FILE OLD NEW   edits a file
func TestScripts(t *testing.T) {
	top, err := filepath.Abs(repository)
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, hermetic...), "TOP="+top)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec("wsplan", args[1:]...); fmt.Sprint(err) != "exit status "+args[0] {
					ts.Fatalf("got %v, want exit status %s", err, args[0])
				}
			},
			"replace": func(ts *testscript.TestScript, _ bool, args []string) {
				text := ts.ReadFile(args[0])
				if !strings.Contains(text, args[1]) {
					ts.Fatalf("%s lacks %q", args[0], args[1])
				}
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(text, args[1], args[2], 1)), 0o666))
			},
		},
	})
}

func run(t *testing.T, args ...string) (status int, stdout, stderr string) {
	var out, remarks bytes.Buffer
	status = cli.Run(t.Context(), args, nil, &out, &remarks)
	return status, out.String(), remarks.String()
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r", "")
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(repository, pattern))
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return paths
}

func TestEveryConfigChecksAndRuns(t *testing.T) {
	for _, path := range glob(t, "configs/*.yaml") {
		for _, args := range [][]string{{"check", "--strict", path}, {"run", "--device", "sim", "--iterations", "4", path}} {
			if status, _, stderr := run(t, args...); status != 0 || stderr != "" {
				t.Errorf("%v exits %d: %s", args, status, stderr)
			}
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	_, help, _ := run(t, "--help")
	commands := regexp.MustCompile(`(?m)^  ([a-z]+) {2,}`).FindAllStringSubmatch(help, -1)
	if len(commands) < 14 {
		t.Fatalf("too few commands in\n%s", help)
	}
	for _, command := range commands {
		if _, help, _ := run(t, command[1], "--help"); !regexp.MustCompile(`(?s)Examples:\n.*wsplan ` + command[1]).MatchString(help) {
			t.Errorf("no example in\n%s", help)
		}
	}
}

func TestTheReportCountsStreamsAsThePlanDoes(t *testing.T) {
	folder := t.TempDir()
	path, page := filepath.Join(folder, "p.yaml"), filepath.Join(folder, "p.html")
	for text, want := range map[string]string{
		"stages: [{name: a}, {name: b, stream: host}]":                                   "2 stages on 1 stream and the host",
		"workers: w\nstages: [{name: a}, {name: b, stream: host}, {name: c, stream: w}]": "3 stages on 1 stream, 1 worker and the host",
	} {
		write(t, path, text)
		if status, _, stderr := run(t, "report", path, "-o", page); status != 0 {
			t.Fatal(stderr)
		}
		if _, table, _ := run(t, "plan", path); !strings.Contains(table, want) || !strings.Contains(read(t, page), want) {
			t.Errorf("the report and the plan should both say %q; the plan is\n%s", want, table)
		}
	}
}

func needs(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(err)
	}
}
