package records

import (
	"fmt"
	"net/url"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
)

func TestPages(t *testing.T) {
	t.Parallel()
	harness.Start(t).EachInAnOrg(t, map[string]func(*testing.T, *harness.Org){
		"browse": browsePages, "new": newPage, "line endings": editKeepsBytes, "conflict": editConflict, "history": historyPages,
		"rarer ops": rarerOps, "earlier record": earlierRecord, "posting": postingPages, "rights": pageRights,
	})
}

// open signs a member in, and returns a way to open the org's pages.
func open(t *testing.T, o *harness.Org, person *harness.Person) func(path string) *pages.Page {
	session := pages.SignIn(t, person)
	return func(path string) *pages.Page {
		t.Helper()
		return session.Get(t, "/o/"+o.ID+"/"+path)
	}
}

var invoiceFields = harness.Raw(`{"customer":"Globex","currency":"EUR","lines":[` +
	`{"description":"Design","quantity":3,"unit_price":400.10},{"description":"Hosting","amount":19.90}]}`)

func createInvoice(t *testing.T, c harness.Client, path string) string {
	t.Helper()
	return c.Post(t, "/api/changes", `{"op":"create","kind":"invoice","body":"Due in 30 days.","path":"`+harness.Raw(path)+`","fields":`+invoiceFields+`}`).
		Want(200).Text("sha")
}

func browsePages(t *testing.T, o *harness.Org) {
	get, c := open(t, o, o.Owner), o.Owner.Client
	get("records").Want(200, "No records yet")
	c.Create(t, "Ünï/50% a?b#c", "See [next](deep/next.md). <script>x</script> walnut").Want(200)
	for _, path := range []string{"Ünï/deep/next", "ünï/deep/other", "Ünï", "Ünï 2", "Ünï0"} {
		c.Create(t, path, "Text of "+path).Want(200)
	}
	top := get("records").Count(".record-folder", 1).Count(".record-list li", 4)
	inside := top.Follow("Ünï, folder").Count(".record-folder", 1).Count(".record-list li", 2)
	inside.Follow("50%").Want(200, "<script>x</script>").Count("main script", 0).Follow("next").Want(200, "Text of Ünï/deep/next")
	if found := inside.Submit("Search", pages.Fields{"q": "WALNUT"}).Count(".record-list li", 1); found.Text("mark") != "walnut" {
		t.Errorf("the excerpt marks %q", found.Text("mark"))
	}
	top.Submit("Search", pages.Fields{"q": "absent"}).Want(200, "No records match")
	get("records/absent").Want(404)

	for i := range 101 {
		c.Create(t, fmt.Sprintf("many/%03d/leaf", i), "").Want(200)
	}
	get("records?folder=many").Count(".record-folder", 50).Follow("Next page").Follow("Next page").Count(".record-folder", 1).Want(200, "100")
}

func newPage(t *testing.T, o *harness.Org) {
	form := open(t, o, o.Owner)("records?folder=notes").Follow("New record")
	form.Submit("Create", pages.Fields{"body": "kept"}).Want(422, "Path needs a name", "kept")
	form.Submit("Create", pages.Fields{"path": "notes/a", "body": "kept", "fields": "{oops"}).Want(422, "Fields is not valid JSON", "kept")
	for range 2 {
		form.Submit("Create", pages.Fields{"path": "notes/a", "body": "\nOne\nTwo", "fields": `{"n": 1.50}`}).Want(200, "Created.", "1.50")
	}
	o.Owner.Read(t, "notes/a").Want(200, "body", "\nOne\nTwo", "version", "1")
	form.Submit("Create", pages.Fields{"path": "Notes/A", "body": "kept"}).Want(409, "already at", "kept")
}

func editKeepsBytes(t *testing.T, o *harness.Org) {
	get, c := open(t, o, o.Owner), o.Owner.Client
	for i, body := range []string{"\nleading", "\r\n\r\nCRLF\r\n", "\ufeffmixed\r\nends\nhere\rtoo", ""} {
		path := fmt.Sprint("r", i)
		c.Post(t, "/api/changes", harness.Raw(fmt.Sprintf(`{"op":"create","path":%q,"body":%+q,"fields":{"z":1.10,"a":"\u00e9<"}}`, path, body))).Want(200)
		get("records/"+path).Follow("Edit").Submit("Save", nil).Want(200, "Nothing was changed.")
		c.Read(t, path).Want(200, "version", "1")
	}
	get("records/r1").Follow("Edit").Submit("Save", pages.Fields{"body": "\n\nCRLF\nmore\n"}).Want(200, "Saved.")
	c.Read(t, "r1").Want(200, "body", "\r\n\r\nCRLF\r\nmore\r\n")
}

func editConflict(t *testing.T, o *harness.Org) {
	get, c := open(t, o, o.Owner), o.Owner.Client
	c.Create(t, "plan", "first").Want(200)
	form := get("records/plan").Follow("Edit")
	edit(t, c, "plan", "theirs")
	conflict := form.Submit("Save", pages.Fields{"body": "mine"}).Want(409, "changed while you were editing", "theirs")
	c.Read(t, "plan").Want(200, "body", "theirs")
	for range 2 {
		conflict.Submit("Overwrite", nil).Want(200, "Saved.")
	}
	c.Read(t, "plan").Want(200, "body", "mine", "version", "3")

	form = get("records/plan").Follow("Edit")
	do(t, c, J{"op": "delete", "path": "plan"})
	c.Create(t, "plan", "mine").Want(200)
	form.Submit("Save", pages.Fields{"body": "late words"}).Want(409, "deleted or replaced", "late words")
	c.Read(t, "plan").Want(200, "body", "mine")
}

func historyPages(t *testing.T, o *harness.Org) {
	get, c := open(t, o, o.Owner), o.Owner.Client
	writer := c.Key(t, "Writer", "write").Client
	c.Create(t, "plan", "human\n").Want(200)
	edit(t, writer, "plan", "robot\n")
	seen := get("records/plan").Want(200, "Unverified", " by Writer for The owner")
	seen.Follow("See what changed").Want(200, "Version 2: Edited").Count(".diff del", 1).Count(".diff ins", 1)
	edit(t, writer, "plan", "robot again\n")
	seen.Submit("Verify", nil).Want(409, "has changed since you opened it")

	history := get("records/plan").Follow("History").Count("tbody tr", 3).Count("tbody button", 1)
	for range 2 {
		history.Submit("Undo this change", nil).Want(200, "Undone.", "4. Undid a change")
	}
	c.Read(t, "plan").Want(200, "body", "robot\n", "verified", "false")
	get("records/plan").Submit("Verify", nil).Want(200, "Verified.").Lacks("Unverified")
}

func rarerOps(t *testing.T, o *harness.Org) {
	get, c := open(t, o, o.Owner), o.Owner.Client
	do(t, c, J{"op": "create", "path": "a", "body": "Alpha", "fields": J{"n": 1}})
	do(t, c, J{"op": "create", "path": "b", "body": "Beta", "fields": J{"n": 2}})
	page := get("records/a").Follow("Move").Submit("Move", pages.Fields{"to": "B"}).Want(409, "already at that path").
		Submit("Move", pages.Fields{"to": "x/c"}).Want(200, "Moved.").
		Follow("Change kind").Submit("Save", pages.Fields{"kind": "invoice"}).
		Follow("Change visibility").Submit("Save", pages.Fields{"visibility": "restricted"}).
		Follow("Change status").Submit("Save", pages.Fields{"status": "archived"}).Want(200, "Archived.")
	c.Read(t, "x/c").Want(200, "kind", "invoice", "visibility", "restricted", "status", "archived")
	get("records?status=archived").Want(200, "x/c")

	page.Submit("Restore", nil).Want(200, "Draft").Follow("Merge").Want(200, "This record is restricted").
		Submit("Merge", pages.Fields{"to": "b"}).Want(422, "different values").
		Submit("Merge", pages.Fields{"fields": `{"n":3}`}).Want(200, "Merged.", "Beta Alpha")

	get("records/b").Follow("Delete").Submit("Delete", nil).Want(200, "Deleted.")
	purge := get("records?status=deleted").Count(".record-list li", 2).Follow("b").Submit("Restore", nil).Want(200, "Restored.").Follow("Purge")
	c.Read(t, "b").Want(200, "fields.n", "3", "version", "4")
	get("records/x/c").Submit("Restore as a new record", nil).Want(200, "Restored.", "Alpha", "Restricted")
	purge.Submit("Purge", pages.Fields{"confirm": "a"}).Want(422, "Type b to confirm")
	purge.Submit("Purge", pages.Fields{"confirm": " B "}).Want(200, "Purged.").Lacks("Beta").Follow("History").Follow("1. Created").Want(200).Lacks("Beta")
}

// The page of a record whose path another has taken must never act on that other one.
func earlierRecord(t *testing.T, o *harness.Org) {
	get, c := open(t, o, o.Owner), o.Owner.Client
	c.Create(t, "same", "twin").Want(200)
	first, deletion := c.Read(t, "same").Text("id"), get("records/same").Follow("Delete")
	do(t, c, J{"op": "delete", "path": "same"})
	c.Create(t, "same", "twin").Want(200)
	deletion.Submit("Delete", nil).Want(409)
	get("record/"+first).Want(200, "A later record has taken its path").Lacks("Restore").
		Follow("Purge").Submit("Purge", pages.Fields{"confirm": "same"}).Want(200, "Purged.")
	c.Read(t, "same").Want(200, "body", "twin")
}

func postingPages(t *testing.T, o *harness.Org) {
	get, c := open(t, o, o.Owner), o.Owner.Client
	clerk := c.Key(t, "Clerk", "write")
	createInvoice(t, clerk.Client, "inv/1")
	approve := func() {
		get("records/inv/1").Want(200, "EUR 1220.20").Follow("Approve as it stands").Submit("Approve", nil).Want(200, "Approved as it stands by The owner")
	}
	approve()
	stale := get("records/inv/1").Follow("Post")
	edit(t, clerk.Client, "inv/1", "Due today.")
	get("records/inv/1").Lacks("Approved as it stands")
	stale.Submit("Post", nil).Want(409, "has changed", "Due today.")
	approve()
	do(t, clerk.Client, J{"op": "post", "path": "inv/1", "expected_sha": c.Read(t, "inv/1").Text("sha")})

	cancel := get("records/inv/1").Want(200, "never changes").Lacks(">Edit<", "Purge").Follow("Cancel with a credit note")
	cancel.Submit("Post the credit note", pages.Fields{"reason": " "}).Want(422, "Reason is required")
	cancel.Submit("Post the credit note", pages.Fields{"reason": "Wrong customer"}).Want(200, "Cancelled by the credit note").Lacks("Cancel with").
		Follow("inv/1-credit-note").Want(200, "A credit note that cancels", "Wrong customer", "1220.20").Follow("inv/1").Want(200, "Due today.")

	createInvoice(t, c, "inv/2")
	edit(t, c, "inv/2", "Due.\n\n[terms]: unformatted")
	get("records/inv/2").Follow("Post").Want(200, "[terms]: unformatted").Submit("Post", nil).Want(200, "Posted.")
	get("record/" + c.Read(t, "inv/2").Want(200, "status", "posted").Text("id") + "/edit").Want(403)
}

func pageRights(t *testing.T, o *harness.Org) {
	c, viewer := o.Owner.Client, o.Member(t, "viewer")
	get := open(t, o, viewer)
	do(t, c, J{"op": "create", "path": "hr/pay", "body": "classified", "visibility": "restricted"})
	page := "record/" + c.Read(t, "hr/pay").Text("id")
	get("records").Lacks("record-folder")
	get("records?q=classified").Want(200, "No records match")
	for _, path := range []string{"records/hr/pay", page, page + "/history", page + "/history/1", page + "/edit", page + "/purge"} {
		get(path).Want(404).Lacks("classified")
	}
	other := o.Server.NewOrg(t, "on")
	open(t, other, other.Owner)(page).Want(404)

	edit(t, c, "hr/pay", "public")
	sha := do(t, c, J{"op": "set_visibility", "path": "hr/pay", "visibility": "open"})
	get(page).Want(200, "public").Lacks(">Edit<", "Delete").Follow("History").Count("tbody tr", 1).Lacks("Undo").Follow("3.").Want(200, "shown whole")
	get(page + "/history/1").Want(404)
	get("record/new").Want(403)
	pages.SignIn(t, viewer).Post(t, "/o/"+o.ID+"/"+page+"/delete", url.Values{"sha": {sha}}).Want(403)
}
