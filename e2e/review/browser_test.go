package review

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
)

// keyboard is a signed-in browser that is worked by keys alone.
type keyboard struct{ *browser.Browser }

// strokes sends each character with its key going down, as a real keyboard does, so that a page can keep it from being typed.
func strokes(keys string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		for _, r := range keys {
			events := kb.Encode(r)
			down, up := *events[0], *events[len(events)-1]
			down.Text = events[1].Text
			for _, event := range []input.DispatchKeyEventParams{down, up} {
				if _, err := cdp.Call(ctx, target, input.DispatchKeyEvent, event); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (k keyboard) press(keys string) { browser.Run(k.Browser, strokes(keys)) }

// leave presses a key that leads to another page, and waits for its first frame, with which autofocus comes.
func (k keyboard) leave(key string) {
	k.Load(strokes(key))
	browser.Eval[bool](k.Browser, `new Promise(drawn => requestAnimationFrame(() => drawn(true)))`)
}

func (k keyboard) until(t *testing.T, selector, text string) {
	t.Helper()
	harness.Eventually(t, selector+" shows "+text, func() bool { return strings.Contains(k.Text(selector), text) })
}

func TestKeyboardClearsFiftyRequests(t *testing.T) {
	d := newDesk(t, harness.Start(t), "off")
	var proposals []string
	for i := range 49 {
		proposals = append(proposals, waits(d.agent.Create(t, fmt.Sprint("note-", i), fmt.Sprint("Text ", i))))
	}
	k := keyboard{browser.SignIn(t, d.Owner)}

	k.press("jjx")
	proposals = append(proposals, waits(d.agent.Create(t, "late", "text")))
	k.until(t, "[data-item]", "Create late")
	k.Want("Review 50", "Requests 50", "1 selected")
	k.press("p") // the tick and the focus have outlived the update
	k.until(t, "[data-change]", "Text 1")
	k.leave("a")
	d.wantState(proposals[1], "approved")

	k.press("jjkrNo, thanks")
	k.leave("\r")
	d.wantState(proposals[0], "rejected", "note", "No, thanks")

	k.press("j")
	k.leave("o")
	k.leave("j")
	k.Want("wants to create note-3")
	k.leave("k")
	k.leave("e")
	k.press("My \t")
	k.leave("\r")
	d.wantBody("note-2", "My Text 2")
	k.press("rNot this")
	k.leave("\r")
	d.wantState(proposals[3], "rejected", "note", "Not this")
	for left := 45; left >= 40; left-- {
		k.leave("a")
		k.Want(fmt.Sprintf("Approved. %d left.", left))
	}
	k.leave("u")

	k.press("?\t \x1b") // the dialog's second control turns shortcuts off
	k.Go(d.Owner.URL + d.path(""))
	k.press("jxX")
	if selected := k.Text("[data-selected]"); selected != "" {
		t.Fatalf("with shortcuts off, keys made %s", selected)
	}
	harness.Eventually(t, "Tab reaches Shortcuts", func() bool {
		k.press("\t")
		return k.Text("[data-shortcuts]:focus") != ""
	})
	k.press("\r\t \x1bX")
	k.Want("40 selected")
	k.leave("a")
	k.Want("Approved 40 Requests.", "Nothing is waiting")
	d.Owner.Get(t, "/api/proposals?state=approved").Want(http.StatusOK, "items.#", "48")
}

func TestBrowserWithoutJavaScript(t *testing.T) {
	d := newDesk(t, harness.Start(t), "off")
	long := strings.Repeat("filler\n", 20)
	const mixed = "\r\nfirst\r\nsecond\nthird\r\n"
	waits(d.agent.Update(t, "long", d.write("long", "folded\n"+long+"old\n"), "folded\n"+long+"new\n"))
	untouched := waits(d.agent.Create(t, "mixed", mixed))
	rejected := waits(d.agent.Create(t, "c", "text"))
	waits(d.agent.Create(t, "d", "text"))
	b := browser.SignIn(t, d.Owner)
	b.DisableScripts()
	b.Go(d.Owner.URL + d.path(""))

	b.Look("review")
	b.Press("Edit long")
	b.Look("request")
	if strings.Contains(b.Text(".diff"), "folded") {
		t.Error("context is not folded")
	}
	b.Click("summary.diff-fold")
	b.Want("folded")
	b.Press("Approve")
	b.Press("Edit")
	b.Press("Approve my version")
	d.wantBody("mixed", mixed)
	d.wantState(untouched, "approved", "edited", "")
	b.Type("[name=note]", "No")
	b.Load(chromedp.KeyEvent("\r"))
	d.wantState(rejected, "rejected", "note", "No")
	b.Press("Requests")
	b.Press("Select all")
	b.Press("Approve")
	b.Want("Approved 1 Request.", "Nothing is waiting")
}
