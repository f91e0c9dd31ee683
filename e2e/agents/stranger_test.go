package agents

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"countersign/e2e/harness"
)

func TestABadTokenIsToldBeforeBadInput(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	org := server.NewOrg(t, "on")
	revoked := org.Owner.Key(t, "Revoked", "write")
	org.Owner.Do(t, http.MethodDelete, "/api/tokens/"+revoked.ConnectionID, nil).Want(http.StatusOK)
	calls := 0
	wantStranger := func(client harness.Client, method, path string, body harness.Raw) {
		t.Helper()
		calls++ // addresses of their own keep the limit on bad tokens out of the way
		answer := client.With("X-Forwarded-For", fmt.Sprint("192.0.2.", calls%250)).Do(t, method, path, body)
		if answer.Status != http.StatusUnauthorized || answer.Text("code") != "unauthorized" || answer.Header.Get("WWW-Authenticate") != "Bearer" {
			t.Errorf("%s %s with %.20q: %d %s", method, path, body, answer.Status, answer.Body)
		}
	}
	parameter := regexp.MustCompile(`\{[^}]*\}`)
	paths, _ := org.Owner.Get(t, "/api/openapi.json").Want(http.StatusOK).At("paths").(J)
	for pattern, item := range paths {
		operations, _ := item.(J)
		for method := range operations {
			method = strings.ToUpper(method)
			for _, client := range []harness.Client{revoked.Client, {URL: server.URL}} {
				for _, value := range []string{"no-id", org.ID, revoked.ID} {
					path := parameter.ReplaceAllString(pattern, value)
					wantStranger(client, method, path, "{}")
					wantStranger(client, method, path, "{")
					wantStranger(client, method, path+"?limit=many&wait=long&rehearse=maybe&after=x&since=x", "")
				}
			}
		}
	}
	if calls == 0 {
		t.Fatal("no call is described")
	}
	wantStranger(revoked.With("X-Agent-Session", strings.Repeat("long", 100)), http.MethodGet, "/api/status", "")
	wantStranger(revoked.Client, http.MethodPost, "/api/changes", harness.Raw(strings.Repeat(" ", 4<<20+1)))
	org.Owner.Get(t, "/api/proposals?limit=many").Want(http.StatusUnprocessableEntity, "field", "limit")
	org.Owner.Get(t, "/api/proposals/no-id").Want(http.StatusNotFound, "detail", "There is no such proposal.")
}
