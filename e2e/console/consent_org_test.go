package console

import (
	"net/http"
	"testing"

	"countersign/e2e/oauthtest"
)

func TestConsentStartsInTheOrgLastOpened(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "off")
	authorize := oauthtest.Register(t, org.Server.URL, J{"client_name": "Chat"}).AuthorizeURL()

	owner.Get(t, "/orgs/new").Submit("Create org", F{"name": "Globex"}).Want(http.StatusOK, "Globex is ready")
	owner.Get(t, authorize).Want(http.StatusOK, "Connect Chat to Globex").Follow("Acme").Want(http.StatusOK, "Connect Chat to Acme")
	owner.Get(t, at+"/connect")
	owner.Get(t, authorize).Want(http.StatusOK, "Connect Chat to Acme")
}
