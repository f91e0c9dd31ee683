// Package browser drives a real headless Chromium: the one that CHROMIUM names, or else the one on PATH.
package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"countersign/e2e/harness"
)

// The widths that every page must suit.
const (
	Wide   = 1280
	Narrow = 360
)

// Themes are the colour schemes that every page has.
var Themes = []string{"light", "dark"}

// stepTimeout only ends a test that would hang.
const stepTimeout = 2 * time.Minute

// Browser is one tab.
type Browser struct {
	tb  testing.TB
	ctx context.Context //nolint:containedctx // chromedp names a tab by its context
}

func executable(tb testing.TB) string {
	tb.Helper()
	for _, name := range []string{
		os.Getenv("CHROMIUM"), "chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
	} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	tb.Skip("this test needs Chromium: install it, or name it in CHROMIUM")
	return ""
}

// Open starts a browser until the test ends. With no Chromium it skips the test, except where CI is set.
func Open(tb testing.TB, more ...chromedp.ExecAllocatorOption) *Browser {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Cleanup(func() {
			if tb.Skipped() {
				tb.Error("CI must have Chromium")
			}
		})
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(executable(tb)), chromedp.DisableGPU, chromedp.WindowSize(Wide, 900), chromedp.WSURLReadTimeout(stepTimeout),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	allocator, stopBrowser := chromedp.NewExecAllocator(context.Background(), append(options, more...)...)
	ctx, closeTab := chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {}))
	tb.Cleanup(func() {
		closeTab()
		stopBrowser()
	})
	if err := chromedp.Do(ctx); err != nil {
		tb.Fatalf("start Chromium: %v", err)
	}
	return &Browser{tb: tb, ctx: ctx}
}

// SignIn opens a browser and signs a member in through the form.
func SignIn(tb testing.TB, person *harness.Person) *Browser {
	tb.Helper()
	b := Open(tb)
	b.Go(person.URL + "/login")
	b.EnterPassword(person.Email, harness.Password)
	return b
}

// EnterPassword sends the sign-in form that the browser is on.
func (b *Browser) EnterPassword(email, password string) {
	b.tb.Helper()
	b.Type(`[name=email]`, email)
	b.Type(`[name=password]`, password)
	b.Load(chromedp.KeyEvent("\r"))
}

// Run runs an action that gives a value.
func Run[T any](b *Browser, action chromedp.Action[T]) T {
	b.tb.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stepTimeout)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		b.tb.Fatalf("in the browser: %v", err)
	}
	return value
}

// Eval evaluates JavaScript in the page.
func Eval[T any](b *Browser, expression string) T {
	b.tb.Helper()
	return Run(b, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Load runs steps that lead to another page, waits for it, and returns its status.
func (b *Browser) Load(steps ...chromedp.Action[chromedp.Void]) int {
	b.tb.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stepTimeout)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, steps...)
	if err != nil || response == nil {
		b.tb.Fatalf("load a page: %v", err)
	}
	return int(response.Status)
}

// Go opens a URL and returns its status.
func (b *Browser) Go(url string) int {
	b.tb.Helper()
	return b.Load(chromedp.Navigate(url))
}

// Type types into what a CSS selector matches.
func (b *Browser) Type(selector, text string) {
	b.tb.Helper()
	Run(b, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// Click clicks what a CSS selector matches, staying on the page.
func (b *Browser) Click(selector string) {
	b.tb.Helper()
	Run(b, chromedp.Click(chromedp.CSS(selector)))
}

// Press clicks the first visible button or link whose text starts with the label, and waits for the next page.
func (b *Browser) Press(label string) int {
	b.tb.Helper()
	if !Eval[bool](b, fmt.Sprintf(`(() => {
		const all = [...document.querySelectorAll("button, a")].filter(e => e.checkVisibility()), label = %q;
		const found = all.find(e => e.innerText.trim() === label) ?? all.find(e => e.innerText.trim().startsWith(label));
		found?.setAttribute("data-pressed", "");
		return !!found;
	})()`, label)) {
		b.tb.Fatalf("%s has no %q to press\n%s", b.URL(), label, b.Text("body"))
	}
	return b.Load(chromedp.Click(chromedp.CSS("[data-pressed]")))
}

// URL is where the browser is.
func (b *Browser) URL() string {
	b.tb.Helper()
	return Run(b, chromedp.Location())
}

// Text is the visible text of all that a CSS selector matches, with its white space folded.
func (b *Browser) Text(selector string) string {
	b.tb.Helper()
	text := Eval[string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText).join(" ")`, selector))
	return strings.Join(strings.Fields(text), " ")
}

// Want fails the test unless the page shows each text.
func (b *Browser) Want(texts ...string) {
	b.tb.Helper()
	shown := b.Text("body")
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			b.tb.Fatalf("%s does not show %q\n%.3000s", b.URL(), text, shown)
		}
	}
}

// View sets the window's width and the colour scheme.
func (b *Browser) View(width int64, theme string) {
	b.tb.Helper()
	Run(b, chromedp.EmulateViewport(width, 800))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}, {Name: "prefers-reduced-motion", Value: "reduce"}},
	})
	if err != nil {
		b.tb.Fatal(err)
	}
}

// DisableScripts turns JavaScript off for the pages that load from now on.
func (b *Browser) DisableScripts() {
	b.tb.Helper()
	if _, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}); err != nil {
		b.tb.Fatal(err)
	}
}

// Look fails the test if the page scrolls sideways at 360 px. Where SCREENSHOTS names a directory,
// it also saves the page there as NAME-WIDTH-THEME.png, wide and narrow, light and dark.
func (b *Browser) Look(name string) {
	b.tb.Helper()
	defer b.View(Wide, Themes[0])
	b.View(Narrow, Themes[0])
	if width := Eval[int](b, `document.documentElement.scrollWidth`); width > Narrow {
		b.tb.Errorf("%s is %d px wide in a window of %d", name, width, Narrow)
	}
	dir := os.Getenv("SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, width := range []int64{Wide, Narrow} {
		for _, theme := range Themes {
			b.View(width, theme)
			path := filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, width, theme))
			if err := errors.Join(os.MkdirAll(dir, 0o750), os.WriteFile(path, Run(b, chromedp.FullScreenshot(100)), 0o600)); err != nil {
				b.tb.Fatal(err)
			}
		}
	}
}
