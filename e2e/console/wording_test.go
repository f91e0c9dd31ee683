package console

import (
	"net/http"
	"testing"
)

func TestErrorsNameFieldsInWords(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "off")
	org.Owner.Create(t, "notes/a", "A").Want(http.StatusOK)
	owner.Get(t, at+"/connect").Submit("Make key", F{"agent": " "}).Want(http.StatusUnprocessableEntity, "The agent's name is required.")
	owner.Get(t, at+"/records/notes/a").Follow("Move").Submit("Move", F{"to": " "}).Want(http.StatusUnprocessableEntity, "The path is required")
}

func TestAReviewerIsNotToldWhatOnlyTheAgentCanDo(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "on")
	org.Owner.Create(t, "notes/a", "A").Want(http.StatusOK)
	taken := org.Owner.Key(t, "Writer", "write").Create(t, "notes/a", "B").Want(http.StatusAccepted, "because", "taken-address").Has("expected_sha")
	owner.Get(t, at+"/review/"+taken.Text("proposal_id")).Want(http.StatusOK, "A record is already at that path, so this waits in Review.").Lacks("expected_sha")
}
