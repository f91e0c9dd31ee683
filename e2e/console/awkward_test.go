package console

import (
	"net/http"
	"strings"
	"testing"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
)

func TestLongNamesAndWideTablesFitAPhone(t *testing.T) {
	org := harness.Start(t).NewOrg(t, "on")
	long := strings.Repeat("quarterly_", 9)
	writer, path := org.Owner.Key(t, long, "write"), long+"/"+long
	writer.Create(t, path, "|"+strings.Repeat(" Heading |", 12)+"\n|"+strings.Repeat(" --- |", 12)+"\n|"+strings.Repeat(" 1,234.00 |", 12)).Want(http.StatusOK)

	b, at := browser.SignIn(t, org.Owner), org.Server.URL+"/o/"+org.ID
	for name, page := range map[string]string{"connect": "/connect", "agent": "/agents/" + writer.ID, "activity": "/activity", "verify": "/review/verify"} {
		equal(t, page, b.Go(at+page), http.StatusOK)
		b.Look("long-" + name)
	}
	b.Go(at + "/records/" + path)
	b.Look("long-record")
	b.View(browser.Narrow, "light")
	equal(t, "lines of an amount", browser.Eval[int](b, `(() => {
		const text = new Range();
		text.selectNodeContents(document.querySelector(".formatted td"));
		return text.getClientRects().length;
	})()`), 1)
	b.Press("Edit")
	b.Look("long-record-edit")
}

func TestRightToLeftTextStartsAtTheRight(t *testing.T) {
	org := harness.Start(t).NewOrg(t, "on")
	org.Owner.Create(t, "notes/mixed", "שלום עולם.\n\nHello, world.\n").Want(http.StatusOK)
	b := browser.SignIn(t, org.Owner)
	b.Go(org.Server.URL + "/o/" + org.ID + "/records/notes/mixed")
	equal(t, "where each paragraph starts", browser.Eval[string](b, `[...document.querySelectorAll(".formatted p")].map((p) => {
		const first = new Range(), box = p.getBoundingClientRect();
		first.setStart(p.firstChild, 0);
		first.setEnd(p.firstChild, 1);
		return first.getBoundingClientRect().x > box.x + box.width / 2 ? "right" : "left";
	}).join(" ")`), "right left")
}

func TestAPhoneKeepsSelectAllInSight(t *testing.T) {
	org := harness.Start(t).NewOrg(t, "off")
	writer := org.Owner.Key(t, "Writer", "propose")
	for _, name := range "abcdefghijklmnopqrst" {
		writer.Create(t, "notes/"+string(name), "Text").Want(http.StatusAccepted)
	}
	b := browser.SignIn(t, org.Owner)
	b.View(browser.Narrow, "light")
	equal(t, "Select all is on the first screen", browser.Eval[bool](b, `document.querySelector("[data-select-all]").getBoundingClientRect().bottom <= innerHeight`), true)
	b.Click("[data-select-all]")
	b.Press("Approve")
	b.Want("Approved 20 Requests")
}
