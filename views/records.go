package views

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"countersign/internal/access"
	"countersign/internal/browse"
	"countersign/internal/change"
	"countersign/internal/fulltext"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/record"
)

// DeletedRecords is the choice, beside the statuses, that lists deleted records.
const DeletedRecords = "deleted"

const (
	iconFolder Glyph = "M1.75 3.25h4.5l1.5 1.75h6.5v7.75H1.75z"
	iconRecord Glyph = "M3.5 1.75h6l3 3v9.5h-9zM9.25 2v3h3"
)

// RecordList is a folder's contents, or the records that a search or a filter found.
type RecordList struct {
	browse.Page
	View     *access.View
	Form     Form // q, folder, kind and status
	Folder   string
	Filtered bool
}

func (l *RecordList) pageURL(after string) string {
	query := url.Values{}
	maps.Copy(query, l.Form.Values)
	if query.Del("after"); after != "" {
		query.Set("after", after)
	}
	return OrgURL(l.View.Org.ID, "records") + "?" + query.Encode()
}

func (l *RecordList) pager() (firstURL, nextURL string) {
	if l.Form.Get("after") != "" {
		firstURL = l.pageURL("")
	}
	if l.Next != "" {
		nextURL = l.pageURL(l.Next)
	}
	return firstURL, nextURL
}

// RecordURL is the page of a record: at its path while it is live, so that links between records work.
func RecordURL(org id.Org, h *record.Head) string {
	if h.Live() {
		return RecordPathURL(org, h.Path)
	}
	return OrgURL(org, "record", h.ID.String())
}

// RecordPathURL is the page of the record that a path names.
func RecordPathURL(org id.Org, recordPath string) string {
	return OrgURL(org, append([]string{"records"}, strings.Split(recordPath, "/")...)...)
}

// RecordFolderURL is the page of a folder's contents.
func RecordFolderURL(org id.Org, folder string) string {
	return withFolder(OrgURL(org, "records"), folder)
}

func withFolder(address, folder string) string {
	if folder == "" {
		return address
	}
	return address + "?" + url.Values{"folder": {folder}}.Encode()
}

func recordSubURL(o *browse.Opened, segments ...string) string {
	return OrgURL(o.View.Org.ID, append([]string{"record", o.ID.String()}, segments...)...)
}

func recordVersionURL(o *browse.Opened, number int) string {
	return recordSubURL(o, "history", strconv.Itoa(number))
}

// foldersAbove links Records and each folder that holds a path.
func foldersAbove(org id.Org, within string) []Link {
	links := []Link{{Label: "Records", URL: RecordFolderURL(org, "")}}
	for at, r := range within {
		if r == '/' {
			links = append(links, Link{Label: path.Base(within[:at]), URL: RecordFolderURL(org, within[:at])})
		}
	}
	return links
}

func recordKindOptions(view *access.View) (options []Option) {
	for _, name := range slices.Sorted(maps.Keys(view.Kinds)) {
		options = append(options, Option{Value: name, Label: name})
	}
	return options
}

func recordStatusFilters() []Option {
	options := []Option{{Label: "All live"}}
	for _, status := range browse.Statuses {
		options = append(options, Option{Value: string(status), Label: capitalised(string(status))})
	}
	return append(options, Option{Value: DeletedRecords, Label: "Deleted"})
}

func recordStatusTone(status change.Status) Tone {
	switch status {
	case change.Accepted:
		return Good
	case change.Posted:
		return Accent
	default:
		return Neutral
	}
}

var recordStatusOptions = []Option{
	{Value: string(change.Draft), Label: "Draft", Sentence: "Open to edits. Only a draft can be posted."},
	{Value: string(change.Accepted), Label: "Accepted", Sentence: "Agents cannot alter its text. They can propose a record that supersedes it."},
	{Value: string(change.Superseded), Label: "Superseded", Sentence: "Still listed, but another record has taken its place."},
	{Value: string(change.Archived), Label: "Archived", Sentence: "Leaves lists and search, and its path becomes free."},
}

var recordVisibilityOptions = []Option{
	{Value: string(policy.Open), Label: "Open", Sentence: "Every member, and their agents, can read it."},
	{Value: string(policy.Restricted), Label: "Restricted", Sentence: "Only its author, owners and admins can read it. Agents' changes to it always wait."},
}

// recordFields lays out a record's fields: an invoice as lines and a total, and the rest as rows.
func recordFields(d change.Document) (section change.Section, warnings []string) {
	d.Body = ""
	empty := d
	empty.Fields = nil
	return record.Compare(&empty, &d, false)
}

func recordExcerpt(excerpt fulltext.Excerpt) templ.Component {
	var parts []templ.Component
	for _, run := range excerpt {
		if run.Match {
			parts = append(parts, templ.Raw("<mark>"), VisibleRun(run.Text), templ.Raw("</mark>"))
		} else {
			parts = append(parts, VisibleRun(run.Text))
		}
	}
	return templ.Join(parts...)
}

var recordSteps = map[change.Op]string{
	change.OpMove: "Moved", change.OpSetStatus: "Changed the status", change.OpSetVisibility: "Changed the visibility",
	change.OpSetKind: "Changed the kind", change.OpDelete: "Deleted", change.OpPurge: "Purged", change.OpMerge: "Merged",
	change.OpPost: "Posted", change.OpCancel: "Posted as a credit note", change.OpUndo: "Undid a change",
}

// recordStep says in a few words what made a version.
func recordStep(v *record.Version) string {
	switch step, named := recordSteps[v.Op]; {
	case v.Status == change.Superseded && (v.Op == change.OpCreate || v.Op == change.OpPost):
		return "Superseded"
	case named:
		return step
	case v.Number == 1:
		return "Created"
	default:
		return "Edited"
	}
}

func mayEditRecords(view *access.View) bool { return view.Person.Role.AtLeast(change.Editor) }

func mayUndoVersion(o *browse.Opened, v *record.Version) bool {
	step := record.Undoable{Op: v.Op, Version: v.Number, Undone: v.Undone, Record: o.Head}
	return mayEditRecords(o.View) && step.Obstacle() == nil
}
