package api

import (
	"context"
	"time"

	"countersign/internal/id"
	"countersign/internal/undo"
)

type undoRequest struct {
	Since  time.Time `json:"since,omitzero" doc:"Left out, everything."`
	Digest string    `json:"digest,omitempty" doc:"From a rehearsal with the same since: undo exactly what that listed."`
}

type undoInput struct {
	OnConnection
	Sends[undoRequest]
	Rehearse bool `query:"rehearse" doc:"Only say what would be undone and skipped."`
}

func (t tokenCalls) undo(ctx context.Context, in *undoInput) (undo.Report, error) {
	connectionID, err := pathID[id.Connection]("connection", in.ID)
	switch {
	case err != nil:
		return undo.Report{}, err
	case in.Rehearse:
		return t.undoer.Preview(ctx, in.credential, connectionID, in.sent.Since)
	case in.sent.Digest != "":
		return t.undoer.Previewed(ctx, in.credential, connectionID, in.sent.Since, in.sent.Digest)
	}
	return t.undoer.Connection(ctx, in.credential, connectionID, in.sent.Since)
}
