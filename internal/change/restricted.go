package change

// UnrestrictedSQL is the condition that a row with restricted_to and records is about nothing that is, or was then,
// restricted from an account. IS TRUE keeps it from becoming a join, whose misjudged size has whole lists sorted.
func UnrestrictedSQL(row, account string) string {
	return `coalesce(` + row + `.restricted_to = ` + account + `, true) AND (NOT EXISTS (
		SELECT FROM records r WHERE r.id = ANY (` + row + `.records) AND r.visibility <> 'open' AND r.author_id <> ` + account + `)) IS TRUE`
}
