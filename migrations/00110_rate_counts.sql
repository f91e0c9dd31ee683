-- +goose Up
-- Signing in, mailed links and OAuth count their tries in one table.
DROP TABLE sign_in_attempts;
ALTER TABLE oauth_counts RENAME TO rate_counts;
