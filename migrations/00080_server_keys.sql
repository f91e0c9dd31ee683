-- +goose Up
-- A fingerprint of each secret key that has served this database, so that the wrong key is noticed.
CREATE TABLE server_keys (
    fingerprint bytea PRIMARY KEY,
    first_used  timestamptz NOT NULL DEFAULT clock_timestamp()
);
