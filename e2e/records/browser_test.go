package records

import (
	"testing"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
)

func TestInBrowser(t *testing.T) {
	t.Parallel()
	o := harness.Start(t).NewOrg(t, "on")
	c, records := o.Owner.Client, o.Server.URL+"/o/"+o.ID+"/records"
	writer := c.Key(t, "Writer", "write").Client
	const plan = "\r\n# Launch plan\r\n\r\nWe ship to **Globex** in March.\r\n\r\n## Steps\r\n\r\n- [x] Draft the offer\r\n- [ ] Book the café\r\n\r\n| Who | What |\r\n| --- | --- |\r\n| Sales | `offer.pdf` |\r\n"
	c.Create(t, "Launch plan", plan).Want(200)
	c.Create(t, "notes/a-very-long-name-with-nowhere-to-break-0123456789012345678901234567890123456789", "Globex called.").Want(200)
	edit(t, writer, "Launch plan", plan+"\r\nAsk Globex for a date.\r\n")
	createInvoice(t, writer, "invoices/2027-001")

	b := browser.SignIn(t, o.Owner)
	b.Go(records)
	b.Look("records")
	b.Press("New record")
	b.Look("record-new")
	b.Go(records + "?q=globex")
	b.Look("records-search")
	b.Press("Launch plan")
	b.Look("record")
	b.Press("See what changed")
	b.Look("record-version")
	b.Press("History")
	b.Look("record-history")
	b.Press("Edit")
	b.Press("Save")
	b.Want("Nothing was changed.")
	b.Press("Edit")
	edit(t, writer, "Launch plan", plan+"\r\nAsk Initech for a date.\r\n")
	b.Press("Save")
	b.Want("changed while you were editing")
	b.Look("record-conflict")

	b.Go(records + "/invoices/2027-001")
	b.Press("Approve as it stands")
	b.Press("Approve as it stands")
	b.Look("record-invoice")
	b.Press("Post")
	b.Press("Post")
	b.Press("Cancel with a credit note")
	b.Look("record-cancel")
}
