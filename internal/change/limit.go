package change

import (
	"strconv"

	"countersign/internal/fault"
)

// Limit is a count that may not be passed, or nil for none.
type Limit = *int

// Below reports whether one more fits under the limit.
func Below(used int, limit Limit) bool { return limit == nil || used < *limit }

// LimitText is a limit in words.
func LimitText(limit Limit) string {
	if limit == nil {
		return "none"
	}
	return strconv.Itoa(*limit)
}

// CheckLimit refuses a count that cannot be a limit.
func CheckLimit(field string, limit Limit) error {
	const most = 1_000_000_000
	if limit != nil && (*limit < 0 || *limit > most) {
		return fault.Invalid(field, "%s must be a whole number from 0 to %d, or none.", field, most)
	}
	return nil
}
