package main

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"countersign/internal/postgres"
	"countersign/internal/secret"
)

type backupCommand struct {
	File string `arg:"" type:"path" help:"The file to create. It holds the secret key, so only you can read it."`
	databaseFlags
}

func (c *backupCommand) Run(ctx context.Context) error {
	if _, err := os.Lstat(c.File); err == nil {
		return fmt.Errorf("%s exists, and a backup overwrites nothing; choose another name", c.File)
	}
	db, err := c.locateExisting()
	if err != nil {
		return err
	}
	return db.whileRunning(ctx, func() error {
		snapshot, err := postgres.OpenSnapshot(ctx, db.url)
		if err != nil {
			return err
		}
		defer snapshot.Close(ctx)
		key, err := db.keyAmong(snapshot.Keys)
		if err != nil {
			return err
		}
		var rows int64
		err = secret.CreateFile(c.File, func(w io.Writer) error {
			archive := zip.NewWriter(w)
			file, err := archive.Create(secret.FileName)
			if err == nil {
				err = key.Write(file)
			}
			if err == nil {
				rows, err = snapshot.Dump(ctx, archive)
			}
			return errors.Join(err, archive.Close())
		})
		if err == nil {
			fmt.Printf("Backed up %d rows and the secret key to %s\n", rows, c.File)
		}
		return err
	})
}

// keyAmong returns the key, if it is one that has served the database. A backup with any other would open no secret.
func (db *database) keyAmong(fingerprints [][]byte) (*secret.Key, error) {
	if len(fingerprints) == 0 {
		return db.secretKey()
	}
	key, err := db.existingKey()
	if errors.Is(err, fs.ErrNotExist) ||
		err == nil && !slices.ContainsFunc(fingerprints, func(f []byte) bool { return bytes.Equal(f, key.Fingerprint()) }) {
		return nil, errors.New("the server's secret key is not here; give the server's --data-dir or " + keyVariable)
	}
	return key, err
}

type restoreCommand struct {
	File string `arg:"" type:"path" help:"What admin backup wrote."`
	databaseFlags
}

func (c *restoreCommand) Run(ctx context.Context) error {
	archive, err := zip.OpenReader(c.File)
	if err != nil {
		return fmt.Errorf("%s is not a whole backup: %w", c.File, err)
	}
	defer archive.Close()
	text, err := fs.ReadFile(archive, secret.FileName)
	if err != nil {
		return fmt.Errorf("%s is not a whole backup: %w", c.File, err)
	}
	key, err := secret.Parse(string(text))
	if err != nil {
		return err
	}
	db, err := c.locate()
	if err != nil {
		return err
	}
	keepKey := func() error { return nil }
	switch present, err := db.existingKey(); {
	case errors.Is(err, fs.ErrNotExist):
		keepKey = func() error { return key.Save(db.dataDir) }
	case err != nil:
		return err
	case !bytes.Equal(present.Fingerprint(), key.Fingerprint()):
		return fmt.Errorf("%s or %s holds another secret key than the backup, and a restore overwrites nothing; "+
			"give it a new --data-dir, with that variable unset", db.dataDir, keyVariable)
	}
	return db.whileRunning(ctx, func() error {
		rows, err := postgres.Restore(ctx, db.url, archive, keepKey)
		if err == nil {
			fmt.Printf("Restored %d rows and the secret key. Serve them with the same --data-dir and DATABASE_URL.\n", rows)
		}
		return err
	})
}
