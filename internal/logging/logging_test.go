package logging_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"testing"

	"countersign/internal/logging"
)

func TestLinesNameTheirRequestAndHoldNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		`Post "https://hooks.example.com/T0/B0/hush": EOF`:    `Post "https://hooks.example.com": EOF`,
		"open http://example.com:8080?token=hush failed":      "open http://example.com:8080 failed",
		"parse postgres://user:hu@sh@db.example.com/name now": "parse postgres://db.example.com now",
		"bad header Bearer hush.hush.hush, csk_hush-hush_1":   "bad header Bearer REDACTED, csk_REDACTED",
		"/join?token=HUSHHUSH&user_code=HUSH-HUSH":            "/join?token=REDACTED&user_code=REDACTED",
		"lock and read: ERROR (SQLSTATE 55P03)":               "lock and read: ERROR (SQLSTATE 55P03)",
	} {
		var out bytes.Buffer
		logging.New(&out, slog.LevelInfo).With("text", text).ErrorContext(logging.WithRequest(t.Context(), "R1"), text, "error", errors.New(text))
		var line map[string]string
		if err := json.Unmarshal(out.Bytes(), &line); err != nil {
			t.Fatal(err)
		}
		if line["msg"] != want || line["text"] != want || line["error"] != want || line["request_id"] != "R1" {
			t.Errorf("got %s want %q", &out, want)
		}
	}
}
