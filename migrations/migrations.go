// Package migrations holds the database schema as numbered goose files.
package migrations

import "embed"

// FS holds every migration.
//
//go:embed *.sql
var FS embed.FS
