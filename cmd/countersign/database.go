package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"countersign/internal/postgres"
	"countersign/internal/secret"
)

const keyVariable = "COUNTERSIGN_SECRET_KEY"

// databaseFlags say where the data is.
type databaseFlags struct {
	DataDir     string `env:"COUNTERSIGN_DATA_DIR" type:"path" help:"Where keys are kept, and the private database if there is no other."`
	DatabaseURL string `env:"COUNTERSIGN_DATABASE_URL,DATABASE_URL" help:"An outside PostgreSQL, 15 or newer. Without it, a private one is run."`
}

// database is a database and the directory that goes with it.
type database struct {
	*postgres.DB
	url     string
	dataDir string
}

// locate fills in the default directory. The URL stays empty for a private database until it runs.
func (f databaseFlags) locate() (db *database, err error) {
	db = &database{url: f.DatabaseURL, dataDir: f.DataDir}
	if db.dataDir == "" {
		db.dataDir, err = postgres.DefaultDataDir()
	}
	return db, err
}

// locateExisting is locate for a command that must not start a new database where a flag was forgotten.
func (f databaseFlags) locateExisting() (*database, error) {
	db, err := f.locate()
	if err == nil && db.url == "" && !postgres.HasLocal(db.dataDir) {
		return nil, fmt.Errorf("there is no database in %s; give the server's --data-dir or DATABASE_URL", db.dataDir)
	}
	return db, err
}

// whileRunning runs work, starting and stopping the private cluster if that is the database.
func (db *database) whileRunning(ctx context.Context, work func() error) error {
	if db.url != "" {
		return work()
	}
	cluster, err := postgres.StartLocal(ctx, db.dataDir, os.Stderr)
	if err != nil {
		return err
	}
	db.url = cluster.URL()
	return errors.Join(work(), cluster.Stop())
}

// use runs work on the database, migrated and open.
func (f databaseFlags) use(ctx context.Context, work func(db *database) error) error {
	db, err := f.locate()
	if err != nil {
		return err
	}
	return db.whileRunning(ctx, func() (err error) {
		if err := postgres.Migrate(ctx, db.url); err != nil {
			return err
		}
		if db.DB, err = postgres.Open(ctx, db.url); err != nil {
			return err
		}
		defer db.Close()
		return work(db)
	})
}

// existingKey is the key that is kept outside the database. If there is none yet, the error is fs.ErrNotExist.
func (db *database) existingKey() (*secret.Key, error) {
	if text := os.Getenv(keyVariable); text != "" {
		return secret.Parse(text)
	}
	return secret.Read(db.dataDir)
}

// secretKey is existingKey, made if there is none.
func (db *database) secretKey() (*secret.Key, error) {
	key, err := db.existingKey()
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if key, err = secret.Load(db.dataDir); err != nil {
		return nil, fmt.Errorf("%w; give a --data-dir that this user can write to, or set %s", err, keyVariable)
	}
	return key, nil
}
