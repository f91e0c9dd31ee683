-- +goose Up
ALTER TABLE accounts
    -- False if nobody has vouched for the address: not the operator, a mailed link or the sign-on provider.
    ADD email_confirmed boolean NOT NULL DEFAULT true,
    -- Sessions and reset links hold only while this is what it was when they were made.
    ADD generation integer NOT NULL DEFAULT 0;

CREATE TABLE identities (
    issuer     text NOT NULL,
    subject    text NOT NULL,
    account_id uuid NOT NULL REFERENCES accounts,
    PRIMARY KEY (issuer, subject),
    UNIQUE (account_id, issuer)
);

CREATE TABLE mailed_links (
    hash       bytea PRIMARY KEY,
    purpose    text NOT NULL,
    email      text NOT NULL,
    account_id uuid REFERENCES accounts, -- NULL on a link for a new account
    generation integer NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX mailed_links_to_expire ON mailed_links (expires_at);

CREATE TABLE invitations (
    id          uuid PRIMARY KEY,
    org_id      uuid NOT NULL,
    hash        bytea NOT NULL UNIQUE,
    role        text NOT NULL,
    name        text NOT NULL,
    inviter_id  uuid NOT NULL,
    expires_at  timestamptz NOT NULL,
    accepted_by uuid REFERENCES accounts,
    FOREIGN KEY (org_id, inviter_id) REFERENCES members ON DELETE CASCADE
);
CREATE INDEX invitations_by_org ON invitations (org_id, inviter_id);
