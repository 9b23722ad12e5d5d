package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the output and the picture that the docs show")

var (
	fenced   = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	fileName = regexp.MustCompile(`\A# (\S+\.yaml)\n`)
)

func pages(t *testing.T) []string {
	return slices.Concat(glob(t, "README.md"), glob(t, "docs/*.md"), glob(t, "docs/*/*.md"))
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

// reader follows one page in a git repository of its own, which holds configs/ and testdata/.
type reader struct {
	*testing.T
	folder string
}

func (r reader) shell(script string) (string, error) {
	cmd := exec.CommandContext(r.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Env = r.folder, append(os.Environ(), hermetic...)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// follow acts on a fenced block, and returns it with today's output. A yaml block
// that starts with its name is saved, an sh block must succeed, and a console
// block must print what it shows.
func (r reader) follow(language, text string) string {
	switch name := fileName.FindStringSubmatch(text); {
	case language == "yaml" && name != nil:
		write(r.T, filepath.Join(r.folder, name[1]), text)
	case language == "sh":
		if output, err := r.shell(text); err != nil {
			r.Errorf("%s%v: %s", text, err, output)
		}
	case language == "console":
		steps := regexp.MustCompile(`(?m)^\$ `).Split(text, -1)[1:]
		text = ""
		for _, step := range steps {
			command, shown, _ := strings.Cut(step, "\n")
			text += "$ " + command + "\n" + r.outputOf(command, shown)
		}
	}
	return text
}

// outputOf runs a command, and keeps to as many lines as are shown if those end in "...".
// A page gives a file by showing it with cat, so that file is written first.
func (r reader) outputOf(command, shown string) string {
	if name, ok := strings.CutPrefix(command, "cat "); ok {
		write(r.T, filepath.Join(r.folder, name), shown)
	}
	output, _ := r.shell(command)
	if lines, few := strings.SplitAfter(output, "\n"), strings.Count(shown, "\n")-1; strings.HasSuffix(shown, "...\n") && len(lines) > few {
		output = strings.Join(lines[:few], "") + "...\n"
	}
	if output != shown && !*update {
		r.Errorf("$ %s\nprints\n%s\nbut the page shows\n%s", command, output, shown)
	}
	return output
}

func TestDocsShowWhatCommandsPrint(t *testing.T) {
	needs(t, "bash")
	needs(t, "git")
	for _, page := range pages(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			r := reader{t, t.TempDir()}
			top, _ := filepath.Abs(repository)
			if output, err := r.shell("git init -q; ln -s '" + top + "'/{configs,testdata} ."); err != nil {
				t.Fatal(err, output)
			}
			text := fenced.ReplaceAllStringFunc(read(t, page), func(block string) string {
				parts := fenced.FindStringSubmatch(block)
				return "```" + parts[1] + "\n" + r.follow(parts[1], parts[2]) + "```"
			})
			if *update {
				write(t, page, text)
			}
		})
	}
}

func TestThePictureIsCurrent(t *testing.T) {
	shown := filepath.Join(repository, "docs/images/centerpoint.svg")
	fresh := filepath.Join(t.TempDir(), "fresh.svg")
	if *update {
		fresh = shown
	}
	if status, _, stderr := run(t, "report", filepath.Join(repository, "configs/centerpoint.yaml"), "-o", fresh); status != 0 {
		t.Fatal(stderr)
	}
	if read(t, fresh) != read(t, shown) {
		t.Errorf("%s is stale; run this test with -update", shown)
	}
}

func TestLinksResolve(t *testing.T) {
	for _, page := range pages(t) {
		prose := fenced.ReplaceAllString(read(t, page), "")
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(prose, -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(regexp.QuoteMeta(link[2]), "-", "[- ]") + "$")
			if _, err := os.Stat(target); err != nil || link[2] != "" && !heading.MatchString(read(t, target)) {
				t.Errorf("%s: %s leads nowhere", page, link[0])
			}
		}
	}
}
