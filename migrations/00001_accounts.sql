-- +goose Up
CREATE TABLE accounts (
    id            uuid PRIMARY KEY,
    email         text NOT NULL UNIQUE, -- trimmed and in lower case
    name          text NOT NULL,
    password_hash text NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE orgs (
    id                 uuid PRIMARY KEY,
    name               text NOT NULL,
    agent_writes       text, -- no default: only the literal 'on' reads as on
    verification       text NOT NULL DEFAULT 'on',
    agent_posting      text NOT NULL DEFAULT 'review',
    default_write_mode text NOT NULL DEFAULT 'normal',
    default_capability text NOT NULL DEFAULT 'write',
    session_budget     integer DEFAULT 25,
    daily_limit        integer,
    pending_limit      integer DEFAULT 1000,
    policy_version     bigint NOT NULL DEFAULT 0,
    created_at         timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE members (
    org_id     uuid NOT NULL REFERENCES orgs,
    account_id uuid NOT NULL REFERENCES accounts,
    role       text NOT NULL,
    joined_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (org_id, account_id)
);
CREATE INDEX members_by_account ON members (account_id);

CREATE TABLE agents (
    id             uuid PRIMARY KEY,
    org_id         uuid NOT NULL REFERENCES orgs,
    account_id     uuid NOT NULL REFERENCES accounts,
    name           text NOT NULL,
    name_key       text COLLATE "C" NOT NULL,
    write_mode     text, -- NULL follows the org's default
    posting        boolean NOT NULL DEFAULT true,
    administration boolean NOT NULL DEFAULT true,
    upstreams      uuid[] NOT NULL DEFAULT '{}',
    own_budget     boolean NOT NULL DEFAULT false, -- whether session_budget replaces the org's
    session_budget integer,
    day            date,
    day_used       integer NOT NULL DEFAULT 0,
    pending        integer NOT NULL DEFAULT 0, -- kept by a trigger on proposals
    created_at     timestamptz NOT NULL DEFAULT now(),
    UNIQUE (org_id, name_key, account_id)
) WITH (fillfactor = 50);

CREATE TABLE connections (
    id                uuid PRIMARY KEY,
    org_id            uuid NOT NULL REFERENCES orgs,
    agent_id          uuid NOT NULL REFERENCES agents,
    kind              text NOT NULL, -- key or oauth
    -- For a key that an agent issued: the connections it came from, oldest first.
    ancestors         uuid[] NOT NULL DEFAULT '{}',
    budget_id         uuid NOT NULL, -- the oldest ancestor, or this connection
    scope             text NOT NULL,
    posting_mode      text NOT NULL DEFAULT 'review',
    untrusted         boolean NOT NULL DEFAULT false,
    session_autopilot boolean NOT NULL DEFAULT false,
    created_at        timestamptz NOT NULL DEFAULT now(),
    last_used_at      timestamptz,
    expires_at        timestamptz,
    revoked_at        timestamptz
);
CREATE INDEX connections_by_org ON connections (org_id, id);
CREATE INDEX connections_by_agent ON connections (agent_id);

CREATE TABLE budgets (
    id         uuid PRIMARY KEY,
    org_id     uuid NOT NULL,
    ends_at    timestamptz NOT NULL DEFAULT '-infinity', -- an hour after the first write that it counts
    used       integer NOT NULL DEFAULT 0
) WITH (fillfactor = 30);

-- A token with no connection is a personal token.
CREATE TABLE tokens (
    hash          bytea PRIMARY KEY,
    id            uuid NOT NULL UNIQUE,
    org_id        uuid NOT NULL REFERENCES orgs,
    account_id    uuid NOT NULL REFERENCES accounts,
    connection_id uuid REFERENCES connections,
    name          text NOT NULL DEFAULT '',
    created_at    timestamptz NOT NULL DEFAULT now(),
    expires_at    timestamptz,
    CONSTRAINT personal_tokens_expire CHECK (connection_id IS NOT NULL OR expires_at IS NOT NULL)
);
CREATE INDEX tokens_by_connection ON tokens (connection_id);
CREATE INDEX personal_tokens ON tokens (org_id, account_id) WHERE connection_id IS NULL;

-- A pipelined COMMIT goes ahead after an UPDATE of no rows, so a guard calls this to stop it.
-- The gate then decides again on fresh facts.
-- +goose StatementBegin
CREATE FUNCTION lost_race() RETURNS integer LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'lost_race' USING ERRCODE = 'serialization_failure';
END $$;
-- +goose StatementEnd

-- Servers cache an org's rules, folders and kinds under its policy version. The new value is
-- the same for a whole transaction, so the org's row is written once however many rows change.
-- +goose StatementBegin
CREATE FUNCTION bump_policy_version() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    version bigint := (txid_current() << 40) # (extract(epoch FROM now()) * 1000000)::bigint;
BEGIN
    UPDATE orgs SET policy_version = version
    WHERE id = coalesce(NEW.org_id, OLD.org_id) AND policy_version <> version;
    RETURN NULL;
END $$;
-- +goose StatementEnd
