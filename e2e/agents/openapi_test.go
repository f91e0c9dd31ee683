package agents

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"countersign/e2e/harness"
)

type openAPI struct {
	Paths map[string]map[string]struct {
		RequestBody struct{ Required bool }
		Responses   map[string]struct {
			Content map[string]struct{ Schema *jsonschema.Schema }
		}
	}
	Components struct{ Schemas map[string]*jsonschema.Schema }
}

// check holds an answer to the schema that the document gives for its call, status and type.
func (d *openAPI) check(t *testing.T, call string, answer *harness.Response) {
	t.Helper()
	method, path, _ := strings.Cut(call, " ")
	responses := d.Paths[path][method].Responses
	response, ok := responses[strconv.Itoa(answer.Status)]
	if !ok {
		response = responses["default"]
	}
	schema := response.Content[answer.Header.Get("Content-Type")].Schema
	if schema == nil {
		t.Errorf("%s: no schema for its %d", call, answer.Status)
		return
	}
	schema.Defs = d.Components.Schemas
	var body any
	resolved, err := schema.Resolve(nil)
	if err == nil {
		err = json.Unmarshal(answer.Body, &body)
	}
	if err == nil {
		err = resolved.Validate(body)
	}
	if err != nil {
		t.Errorf("%s: %d %s: %v", call, answer.Status, answer.Body, err)
	}
}

func TestAnswersFitTheOpenAPIDocument(t *testing.T) {
	t.Parallel()
	s := newStage(t, harness.Start(t))
	owner := s.org.Owner
	var document openAPI
	text := strings.ReplaceAll(string(owner.Get(t, "/api/openapi.json").Want(200).Body), "#/components/schemas/", "#/$defs/")
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	allowed := regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)
	for name := range document.Components.Schemas {
		if !allowed.MatchString(name) {
			t.Errorf("OpenAPI does not allow the schema name %q", name)
		}
	}
	for path, required := range map[string]bool{"/api/changes": true, "/api/rules": true, "/api/tokens": true, "/api/tokens/{id}/undo": false} {
		if document.Paths[path]["post"].RequestBody.Required != required {
			t.Errorf("the body of %s: required is not %t", path, required)
		}
	}
	if _, waits := document.Paths["/api/tokens"]["post"].Responses["202"]; waits {
		t.Error("issuing a key is said to wait in Review")
	}

	s.role("admin")
	s.rule(J{"verdict": "ask", "op": "delete", "approvers": 2})
	deletion := s.propose(s.on("delete", nil))
	document.check(t, "post /api/changes", s.agent.Change(t, fresh).Want(200))
	document.check(t, "post /api/changes", s.agent.Change(t, fresh).Want(202))
	document.check(t, "post /api/changes", s.agent.Change(t, s.on("verify", J{"expected_sha": s.sha})).Want(403))
	document.check(t, "post /api/changes", s.agent.Change(t, nil).Want(422))
	document.check(t, "post /api/changes", s.agent.Post(t, "/api/changes?rehearse=true", s.edit()).Want(200))
	document.check(t, "post /api/tokens", s.agent.Post(t, "/api/tokens", J{"agent": "Another", "scope": "read"}).Want(403))
	document.check(t, "post /api/proposals/{id}/approve", owner.Approve(t, deletion).Want(202))
	document.check(t, "delete /api/members/{account_id}", s.agent.Do(t, "DELETE", "/api/members/"+s.person.ID, nil).Want(202))
	document.check(t, "post /api/tokens/{id}/undo", owner.Post(t, "/api/tokens/"+s.agent.ConnectionID+"/undo", nil).Want(200))
	document.check(t, "get /api/records/{path}", s.agent.Read(t, "docs/a").Want(200))
	document.check(t, "get /api/proposals/{id}", s.request(deletion).Want(200))
	for _, path := range []string{"/api/tokens", "/api/agents", "/api/records", "/api/proposals", "/api/audit", "/api/status", "/api/rules", "/api/tools.json"} {
		document.check(t, "get "+path, s.agent.Get(t, path).Want(200))
	}
}
