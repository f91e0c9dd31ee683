package seal

import (
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// tree is a Merkle tree of which only the right edge is kept: enough to add a leaf and to give the root.
type tree struct {
	size  int64
	peaks [64]tlog.Hash // by level: the hash of the last complete subtree
}

// ReadHashes implements tlog.HashReader for the hashes on the right edge.
func (t *tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, _ := tlog.SplitStoredHashIndex(index)
		hashes[i] = t.peaks[level]
	}
	return hashes, nil
}

func (t *tree) add(leaf tlog.Hash) {
	hashes, _ := tlog.StoredHashesForRecordHash(t.size, leaf, t) // only ReadHashes could fail
	copy(t.peaks[:], hashes)
	t.size++
}

func (t *tree) root() tlog.Hash {
	root, _ := tlog.TreeHash(t.size, t) // only ReadHashes could fail
	return root
}

func (t *tree) storedPeaks() (stored []byte) {
	for level := range bits.Len64(uint64(t.size)) {
		stored = append(stored, t.peaks[level][:]...)
	}
	return stored
}

func (t *tree) loadPeaks(stored []byte) {
	for level := range t.peaks {
		stored = stored[copy(t.peaks[level][:], stored):]
	}
}
