package views

import (
	"slices"

	"countersign/internal/change"
)

// comparesValues reports whether any row had a value before. Where none had, all are new and none stands out.
func comparesValues(rows []change.Row) bool {
	return slices.ContainsFunc(rows, func(row change.Row) bool { return row.Before != nil })
}

func sameValue(row change.Row) bool {
	return row.Before == row.After || row.Before != nil && row.After != nil && *row.Before == *row.After
}

// inBlocks cuts a long list into blocks, which a browser skips while they are out of sight. It gives at least one.
func inBlocks[T any](rows []T) [][]T {
	if len(rows) <= blockRows {
		return [][]T{rows}
	}
	return slices.Collect(slices.Chunk(rows, blockRows))
}
