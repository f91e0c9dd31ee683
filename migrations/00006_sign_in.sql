-- +goose Up
-- The layout is the session store's. The token is a hash of the cookie's value.
CREATE TABLE sessions (
    token  text PRIMARY KEY,
    data   bytea NOT NULL,
    expiry timestamptz NOT NULL
);
CREATE INDEX sessions_to_expire ON sessions (expiry);

CREATE TABLE sign_in_attempts (
    bucket     bytea PRIMARY KEY,
    attempts   integer NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX sign_in_attempts_to_expire ON sign_in_attempts (expires_at);

-- Browsers that have signed in before. Other people's failed attempts do not count against them.
CREATE TABLE known_browsers (
    hash       bytea PRIMARY KEY,
    account_id uuid NOT NULL REFERENCES accounts,
    expires_at timestamptz NOT NULL
);
CREATE INDEX known_browsers_to_expire ON known_browsers (expires_at);

CREATE TABLE setup_tokens (
    hash bytea PRIMARY KEY
);

-- Forms that were sent. The result is sealed with a key that only the browser holds, and is soon erased.
CREATE TABLE submissions (
    hash       bytea PRIMARY KEY,
    done       boolean NOT NULL DEFAULT false,
    result     bytea,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX submissions_by_age ON submissions (created_at);
