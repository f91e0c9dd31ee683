package views

import (
	"slices"

	"countersign/internal/browse"
	"countersign/internal/change"
)

// RecordOp is an op that a person asks for on a page of its own, with the record in view.
type RecordOp struct {
	Op       change.Op
	Label    string
	Sentence string
	Button   string
	Done     string // what the next page says
	Danger   bool
}

// RecordOps lists the ops, in the order of a record's menu.
var RecordOps = []RecordOp{
	{
		Op: change.OpApproveDraft, Label: "Approve as it stands", Button: "Approve as it stands", Done: "Approved.",
		Sentence: "An agent may then post exactly this version without asking again. Any later version voids the approval.",
	},
	{
		Op: change.OpPost, Label: "Post", Button: "Post", Done: "Posted.",
		Sentence: "Once posted it never changes, and nobody can undo it. Only a credit note corrects it.",
	},
	{
		Op: change.OpCancel, Label: "Cancel with a credit note", Button: "Post the credit note", Done: "Cancelled with a credit note.", Danger: true,
		Sentence: "The record stays as it is. A credit note that names it and repeats its fields is posted, and nobody can undo that.",
	},
	{Op: change.OpMove, Label: "Move", Button: "Move", Done: "Moved.", Sentence: "Its history moves with it. The new folder's rules then hold for it."},
	{Op: change.OpSetStatus, Label: "Change status", Button: "Save", Done: "Status saved."},
	{Op: change.OpSetVisibility, Label: "Change visibility", Button: "Save", Done: "Visibility saved."},
	{Op: change.OpSetKind, Label: "Change kind", Button: "Save", Done: "Kind saved.", Sentence: "Its fields must fit the new kind's schema."},
	{
		Op: change.OpMerge, Label: "Merge into another", Button: "Merge", Done: "Merged.",
		Sentence: "Its text goes to the end of the other record and its fields join that record's. This one is then deleted. You can undo it.",
	},
	{
		Op: change.OpDelete, Label: "Delete", Button: "Delete", Done: "Deleted.", Danger: true,
		Sentence: "It leaves lists and search, and its path becomes free. Its history is kept, and you can restore it.",
	},
	{
		Op: change.OpPurge, Label: "Purge", Button: "Purge for good", Done: "Purged.", Danger: true,
		Sentence: "The text and fields of every version are erased for good. Nobody can undo this.",
	},
}

// Offered reports whether the op makes sense for this person on the record as it stands.
func (op RecordOp) Offered(o *browse.Opened) bool {
	switch op.Op {
	case change.OpPurge:
		return mayEditRecords(o.View) && !o.Purged && o.Status != change.Posted
	case change.OpCancel:
		return mayEditRecords(o.View) && o.Status == change.Posted && o.Cancels.IsZero() && o.CreditNote == nil
	case change.OpPost:
		return o.Editable() && o.Status == change.Draft
	case change.OpApproveDraft:
		return o.Editable() && o.Status == change.Draft &&
			!slices.ContainsFunc(o.Approvals, func(a change.Approval) bool { return a.By.ID == o.View.Person.ID })
	default:
		return o.Editable()
	}
}

// offeredRecordOps splits the ops on offer into buttons and a menu. Posting is a button where it is the usual next step.
func offeredRecordOps(o *browse.Opened) (buttons, menu []RecordOp) {
	for _, op := range RecordOps {
		posting := op.Op == change.OpPost || op.Op == change.OpApproveDraft
		switch {
		case !op.Offered(o):
		case op.Op == change.OpCancel, posting && (o.Kind != "note" || len(o.Approvals) > 0):
			buttons = append(buttons, op)
		default:
			menu = append(menu, op)
		}
	}
	return buttons, menu
}
