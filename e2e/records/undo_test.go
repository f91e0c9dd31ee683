package records

import (
	"testing"

	"countersign/e2e/harness"
)

func TestUndoKeepsToItsPreview(t *testing.T) {
	t.Parallel()
	harness.Start(t).EachInAnOrg(t, map[string]func(*testing.T, *harness.Org){
		"later changes stay": func(t *testing.T, o *harness.Org) {
			writer := o.Owner.Key(t, "Writer", "write")
			writer.Create(t, "seen", "").Want(200)
			writer.Create(t, "built on", "").Want(200)
			preview := open(t, o, o.Owner)("connect/" + writer.ConnectionID + "/undo")
			writer.Create(t, "unseen", "").Want(200)
			edit(t, writer.Client, "built on", "Later.")
			for range 2 {
				preview.Submit("Undo 2 changes", nil).Want(200, "Undid 1 change. 1 change stayed. The connection has made 2 more changes since the preview")
			}
			o.Owner.Get(t, "/api/records").Want(200, "items.#", "2", "items.0.path", "built on", "items.1.path", "unseen")
			o.Owner.Read(t, "built on").Want(200, "body", "Later.")
		},
		"what was to stay is not undone unseen": func(t *testing.T, o *harness.Org) {
			writer := o.Owner.Key(t, "Writer", "write")
			writer.Create(t, "a", "").Want(200)
			mine := o.Owner.Update(t, "b", writer.Create(t, "b", "").Text("sha"), "Mine.").Want(200)
			preview := open(t, o, o.Owner)("connect/" + writer.ConnectionID + "/undo")
			do(t, o.Owner.Client, J{"op": "undo", "payload": J{"change_id": mine.Text("change_id")}})
			again := preview.Submit("Undo 1 change", nil).Want(409, "nothing was undone")
			o.Owner.Get(t, "/api/records").Want(200, "items.#", "2")
			again.Submit("Undo 2 changes", nil).Want(200, "Undid 2 changes.").Lacks("since the preview")
		},
		"over REST": func(t *testing.T, o *harness.Org) {
			writer := o.Owner.Key(t, "Writer", "write")
			url := "/api/tokens/" + writer.ConnectionID + "/undo"
			empty := o.Owner.Post(t, url+"?rehearse=true", nil).Want(200).Text("digest")
			writer.Create(t, "seen", "").Want(200)
			digest := o.Owner.Post(t, url+"?rehearse=true", nil).Want(200).Text("digest")
			writer.Create(t, "unseen", "").Want(200)
			o.Owner.Post(t, url, J{"digest": "nonsense"}).Want(409, "code", "stale-digest")
			o.Owner.Post(t, url, J{"digest": empty}).Want(200, "undone.#", "0", "later", "2")
			o.Owner.Post(t, url, J{"digest": digest}).Want(200, "undone.#", "1", "undone.0.path", "seen", "later", "1")
			o.Owner.Read(t, "unseen").Want(200)
		},
	})
}
