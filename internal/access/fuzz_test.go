package access_test

import (
	"net/http"
	"strings"
	"testing"

	"countersign/internal/access"
	"countersign/internal/fault"
	"countersign/internal/id"
)

func FuzzForHeaders(f *testing.F) {
	for _, kind := range []access.TokenKind{access.KeyToken, access.OAuthToken, access.PersonalToken} {
		token, _ := access.NewToken(kind, id.New[id.Org]())
		f.Add("Bearer "+token, "")
		f.Add(" bearer  "+token+"\r\n", "Night run")
		f.Add("Bearer "+token[:len(token)-4]+"\n\n\n\n", "\x00")
		f.Add("Basic "+token, "")
	}
	f.Fuzz(func(t *testing.T, authorization, session string) {
		credential, err := access.ForHeaders(http.Header{"Authorization": {authorization}, "X-Agent-Session": {session}}.Get)
		if err != nil {
			if _, ok := fault.As(err); !ok {
				t.Fatalf("the error is not one to show: %v", err)
			}
			return
		}
		scheme, token, _ := strings.Cut(strings.TrimSpace(authorization), " ")
		token = strings.TrimSpace(token)
		// The first 21 characters after the prefix hold nothing but the org's id.
		reissued, _ := access.NewToken(access.KeyToken, credential.Org)
		if !strings.EqualFold(scheme, "bearer") || len(token) != len(reissued) || token[4:25] != reissued[4:25] ||
			credential.ClaimsAgent() == strings.HasPrefix(token, string(access.PersonalToken)) {
			t.Fatalf("%q was read as %+v", authorization, credential)
		}
	})
}
