package main

import (
	"context"
	"errors"
	"os"

	"countersign/internal/postgres"
	"countersign/internal/secret"
)

// databaseFlags say where the data is.
type databaseFlags struct {
	DataDir     string `env:"COUNTERSIGN_DATA_DIR" type:"path" help:"Where keys are kept, and the private database if there is no other."`
	DatabaseURL string `env:"DATABASE_URL,COUNTERSIGN_DATABASE_URL" help:"An outside PostgreSQL, 15 or newer. Without it, a private one is run."`
}

// database is a migrated database and the directory that goes with it.
type database struct {
	*postgres.DB
	url     string
	dataDir string
}

// use runs work on the database, starting and stopping the private cluster if that is the one.
func (f databaseFlags) use(ctx context.Context, work func(db *database) error) (err error) {
	db := &database{url: f.DatabaseURL, dataDir: f.DataDir}
	if db.dataDir == "" {
		if db.dataDir, err = postgres.DefaultDataDir(); err != nil {
			return err
		}
	}
	if db.url == "" {
		cluster, startErr := postgres.StartLocal(ctx, db.dataDir, os.Stderr)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, cluster.Stop()) }()
		db.url = cluster.URL()
	}
	if err := postgres.Migrate(ctx, db.url); err != nil {
		return err
	}
	if db.DB, err = postgres.Open(ctx, db.url); err != nil {
		return err
	}
	defer db.Close()
	return work(db)
}

// secretKey is the key that is kept outside the database.
func (db *database) secretKey() (*secret.Key, error) {
	if text := os.Getenv("COUNTERSIGN_SECRET_KEY"); text != "" {
		return secret.Parse(text)
	}
	return secret.Load(db.dataDir)
}
