package harness

import (
	"testing"

	"countersign/internal/policy"
)

// Each runs subtests side by side on the server.
func (s *Server) Each(t *testing.T, tests map[string]func(*testing.T, *Server)) {
	t.Helper()
	sideBySide(t, tests, func(*testing.T) *Server { return s })
}

// EachInAnOrg is Each with a new org for every subtest, whose Agent writes is on.
func (s *Server) EachInAnOrg(t *testing.T, tests map[string]func(*testing.T, *Org)) {
	t.Helper()
	sideBySide(t, tests, func(t *testing.T) *Org { return s.NewOrg(t, policy.On) })
}

func sideBySide[T any](t *testing.T, tests map[string]func(*testing.T, T), given func(*testing.T) T) {
	t.Helper()
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, given(t))
		})
	}
}
