package undo

import (
	"context"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/record"
)

// simulation is the records as they would stand part way through an Undo.
type simulation struct {
	view    *access.View
	records map[id.Record]record.Head
	holders map[change.PathKey]id.Record // of the paths that hold a live record
}

// simulate walks changes, newest first and with each one's records together, as the gate would.
func (u *Undoer) simulate(ctx context.Context, view *access.View, items []record.Undoable) (Report, error) {
	s := simulation{view: view, records: map[id.Record]record.Head{}, holders: map[change.PathKey]id.Record{}}
	var keys []change.PathKey
	for i := range items {
		if key, returns := items[i].Returns(); returns {
			keys = append(keys, key)
		}
		s.place(items[i].Record)
	}
	var holders []record.Head
	if err := u.reader.Send(ctx, view, func(b *pgx.Batch) { record.QueueHolders(b, view.Org.ID, keys, &holders) }); err != nil {
		return Report{}, err
	}
	for _, holder := range holders {
		s.place(holder)
	}

	var report Report
	for len(items) > 0 {
		n := 1
		for n < len(items) && items[n].Change == items[0].Change {
			n++
		}
		if item := s.undo(items[:n]); item.Reason == "" {
			report.Undone = append(report.Undone, item)
		} else {
			report.Skipped = append(report.Skipped, item)
		}
		items = items[n:]
	}
	return report, nil
}

func (s *simulation) place(head record.Head) {
	if was, ok := s.records[head.ID]; ok && s.holders[was.Key] == head.ID {
		delete(s.holders, was.Key)
	}
	s.records[head.ID] = head
	if head.Live() {
		s.holders[head.Key] = head.ID
	}
}

func (s *simulation) undo(parts []record.Undoable) Item {
	item := Item{Change: parts[0].Change, Op: parts[0].Op, At: parts[0].At, Path: parts[0].Record.Path}
	for i := range parts {
		if touch := parts[i].Touch(); !touch.Permits(s.view.Person) {
			return Item{Change: item.Change, Op: item.Op, At: item.At, Reason: "A restricted record stays as it is. Its author, an owner or an admin can undo this."}
		}
	}
	for i := range parts {
		part := &parts[i]
		part.Record = s.records[part.Record.ID]
		obstacle := part.Obstacle()
		if key, returns := part.Returns(); obstacle == nil && returns && !s.holders[key].IsZero() {
			obstacle = part.PathTaken()
		}
		if obstacle != nil {
			item.Reason = obstacle.Error()
			return item
		}
	}
	for i := range parts {
		head, restores := parts[i].Record, &parts[i].Restores
		head.Document, head.Key, head.Deleted, head.Lineage = restores.Document, change.KeyOf(restores.Path), restores.Deleted, parts[i].Parent
		s.place(head)
	}
	return item
}
