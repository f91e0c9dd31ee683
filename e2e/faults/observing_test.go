package faults

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
)

func TestMetricsLogsAndHeaders(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, append(withMetrics, "--access-log", "--base-url", "https://countersign.example.com", "--trusted-proxy", "10.0.0.0/8")...)
	anyone := harness.Client{URL: s.URL}
	setupToken := regexp.MustCompile(`token=(\S+)`).FindStringSubmatch(s.Log())[1]
	anyone.Get(t, "/setup?token="+setupToken).Want(http.StatusOK)
	o, writer := busyOrg(t, s)
	o.Administer(t, "set_rule", J{"verdict": "never", "path": "closed/**"})
	before := metric(t, s, `decisions_total{outcome="applied"}`)
	writer.Create(t, "private-name", "Text.").Want(http.StatusOK)
	writer.Tool(t, "create", J{"path": "private-name", "body": "Again."}).Want(http.StatusOK, "status", "proposed")
	writer.Create(t, "closed/a", "Text.").Want(http.StatusForbidden)
	writer.Post(t, "/api/changes?rehearse=true", J{"op": "create", "path": "rehearsed", "body": "Text."}).Want(http.StatusOK)
	read := writer.With("X-Forwarded-For", "192.0.2.9, 192.0.2.1, 10.0.0.1").Read(t, "private-name").Want(http.StatusOK)
	anyone.Do(t, "PRIVATE", "/private-name", nil)

	anyone.Get(t, "/metrics").Want(http.StatusNotFound)
	operator(s).Get(t, "/metrics").Lacks("private-name", "PRIVATE", o.ID).Has("process_resident_memory_bytes")
	for series, want := range map[string]int{
		"waiters":                            0,
		`decisions_total{outcome="applied"}`: before + 1, `decisions_total{outcome="proposed"}`: 1, `decisions_total{outcome="refused"}`: 1,
		`http_request_duration_seconds_count{method="GET",route="/api/records/{path...}"}`: 1,
		`http_requests_total{method="POST",route="/api/changes",status="403"}`:             1,
		`pool_connections_max{pool="agents"}`:                                              20,
	} {
		awaitMetric(t, s, series, want)
	}

	for _, path := range []string{"/healthz", "/readyz", "/login", "/api/openapi.json"} {
		header := anyone.Get(t, path).Want(http.StatusOK).Header
		if header.Get("Strict-Transport-Security") == "" || header.Get("X-Content-Type-Options") != "nosniff" ||
			!strings.Contains(header.Get("Content-Security-Policy"), "frame-ancestors 'none'") {
			t.Errorf("%s has the headers %v", path, header)
		}
	}

	s.MayLogErrors = true
	s.Exec(t, `ALTER TABLE orgs RENAME TO broken; ALTER TABLE accounts RENAME TO broken_too`)
	failed := []http.Header{
		writer.Get(t, "/api/status").Want(http.StatusInternalServerError).Header,
		writer.Tool(t, "status", J{}).Want(http.StatusBadRequest).Header,
		pages.New(s.URL).Get(t, "/login?next=/private-name").Header,
	}
	s.Stop()
	_, log, _ := strings.Cut(s.Log(), "Countersign is listening")
	logged := map[string]J{}
	for _, line := range strings.Split(strings.TrimSpace(log), "\n")[1:] {
		var entry J
		check(t, json.Unmarshal([]byte(line), &entry))
		id, _ := entry["request_id"].(string)
		level, _ := entry["level"].(string)
		logged[level+id] = entry
	}
	for _, header := range failed {
		if logged["ERROR"+header.Get("X-Request-Id")] == nil {
			t.Errorf("no error names the request %s:\n%s", header.Get("X-Request-Id"), log)
		}
	}
	if entry := logged["INFO"+read.Header.Get("X-Request-Id")]; entry["route"] != "/api/records/{path...}" || entry["address"] != "192.0.2.1" {
		t.Errorf("the access log has %v", entry)
	}
	for _, secret := range []string{setupToken, writer.Token, o.Owner.Token, "private-name"} {
		if strings.Contains(log, secret) {
			t.Errorf("the log holds %s:\n%s", secret, log)
		}
	}
}
