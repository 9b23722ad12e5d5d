package report_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/planner/internal/plantest"
	"github.com/wsplan/wsplan/planner/report"
)

var screenshots = flag.String("screenshots", "", "a `folder` for pictures of the page, to look at")

// browser is one tab of Chromium. A script error, or a request for anything but the page, fails the test.
type browser struct {
	*testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stopBrowser(); stop() })
	err = chromedp.Listen(ctx, func(event any) {
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			t.Errorf("the script failed: %+v", event.ExceptionDetails.Exception)
		case *network.EventRequestWillBeSent:
			if url := event.Request.URL; !strings.HasSuffix(url, "/report.html") && !strings.HasPrefix(url, "data:") {
				t.Errorf("the page asks for %s", url)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return browser{t, ctx}
}

// do takes the steps, and waits until the page has drawn their result.
func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
	evaluate[bool](b, `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`)
}

func evaluate[T any](b browser, format string, args ...any) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatal(err)
	}
	return value
}

func (b browser) open(p, base *plan.Plan) {
	path := filepath.Join(b.TempDir(), "report.html")
	if err := os.WriteFile(path, must(report.HTML(p, base)), 0o666); err != nil {
		b.Fatal(err)
	}
	b.do(chromedp.EmulateViewport(1400, 1000), chromedp.Navigate("file://"+path))
}

func (b browser) text(selector string) string {
	return evaluate[string](b, `document.querySelector(%q).innerText`, selector)
}

func (b browser) shows(selector string, wanted ...string) {
	b.Helper()
	for _, want := range wanted {
		if text := b.text(selector); !strings.Contains(text, want) {
			b.Errorf("%s lacks %q:\n%s", selector, want, text)
		}
	}
}

// onMap returns the point at the given shares of the device map's width and height, from its top left.
func (b browser) onMap(across, down float64) (x, y float64) {
	box := evaluate[map[string]float64](b, `document.querySelector("#device .map").getBoundingClientRect().toJSON()`)
	return box["x"] + across*box["width"], box["y"] + down*box["height"]
}

func (b browser) pixels() string {
	return evaluate[string](b, `document.querySelector("#device .map").toDataURL()`)
}

func (b browser) shoot(name string) {
	if *screenshots == "" {
		return
	}
	if err := os.WriteFile(filepath.Join(*screenshots, name+".png"), must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100))), 0o666); err != nil {
		b.Fatal(err)
	}
}

func TestThePageInChromium(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	for _, visit := range []func(browser){hoverAndClick, zoomAndTheme, searchManyBuffers, compareWithBase, switchMembers, showOddNames} {
		visit(b)
	}
}

func hoverAndClick(b browser) {
	b.open(config("tutorial"), nil)
	b.shows("#device", "36.4 MiB", "optimal", "64 MiB")
	b.shows("#panel", "convert", "rgb", "nv12")

	// Down the column of the second of five stages, the map has nv12 above rgb.
	const convert = 0.33
	var met []string
	for down := 0.05; down < 0.96; down += 0.1 {
		x, y := b.onMap(convert, down)
		b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
		if name := evaluate[string](b, `document.querySelector("#tip:not([hidden]) b")?.textContent ?? ""`); name != "" {
			met = append(met, name)
		}
	}
	if met = slices.Compact(met); !slices.Equal(met, []string{"nv12", "rgb"}) {
		b.Errorf("the pointer met %q", met)
	}
	b.shoot("tutorial")
	b.do(chromedp.MouseClickXY(b.onMap(convert, 0.8)))
	b.shows("#panel", "24,883,200", "convert → resize", "infer:device")
}

func zoomAndTheme(b browser) {
	b.open(config("centerpoint"), nil)
	whole := b.pixels()
	b.do(chromedp.Click("#zoom-in"))
	if b.shows("#range", "of 11"); b.pixels() == whole {
		b.Error("zooming in does not change the map")
	}
	if b.do(chromedp.KeyEvent("0")); b.pixels() != whole {
		b.Error("0 does not bring the whole map back")
	}
	const background = `getComputedStyle(document.body).backgroundColor`
	light := evaluate[string](b, background)
	if b.do(chromedp.Click("#theme")); b.pixels() == whole || evaluate[string](b, background) == light {
		b.Error("the dark theme changes nothing")
	}
	b.shoot("dark")
}

func searchManyBuffers(b browser) {
	b.open(planYAML(b.T, plantest.Large("synced", 2000)), nil)
	b.shoot("2000")
	b.do(chromedp.Focus("#search"), chromedp.KeyEvent("B123"))
	b.shows("#panel", "11 buffers, 0 stages")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.shows("#panel", "b123", "s123")
	b.shows("#range", "of 2,000")
	b.shoot("2000-found")
}

func compareWithBase(b browser) {
	b.open(config("tutorial"), config("tutorial.edge"))
	b.shows("#panel", "What changed", "+27.1 MiB")
	b.shows("#legend", "7 resized")
	b.shoot("compared")
}

func switchMembers(b browser) {
	b.open(config("llm.merged"), nil)
	b.shoot("llm")
	prefill := b.text("#panel")
	if b.do(chromedp.Focus("#sheets"), chromedp.KeyEvent(kb.ArrowDown)); b.text("#panel") == prefill {
		b.Errorf("both members show\n%s", prefill)
	}
}

func showOddNames(b browser) {
	b.open(oddPlan(b.T), nil)
	b.shows("#panel", oddNames...)
	b.shows("h1", oddNames[0])
	if extra := evaluate[int](b, `document.scripts.length - 2 + document.images.length`); extra != 0 {
		b.Errorf("names made %d elements", extra)
	}
}
