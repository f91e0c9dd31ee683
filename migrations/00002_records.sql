-- +goose Up
-- The tables that every change writes have no foreign keys: concurrent writers would all
-- lock the same org row.

CREATE TABLE kinds (
    org_id     uuid NOT NULL REFERENCES orgs,
    name       text NOT NULL,
    schema     text,
    structural boolean NOT NULL,
    PRIMARY KEY (org_id, name)
);
CREATE TRIGGER kinds_bump_policy AFTER INSERT OR UPDATE OR DELETE ON kinds
    FOR EACH ROW EXECUTE FUNCTION bump_policy_version();

-- A record's row repeats what lists need from its newest version.
CREATE TABLE records (
    id               uuid PRIMARY KEY,
    org_id           uuid NOT NULL,
    path_key         text COLLATE "C" NOT NULL,
    path             text NOT NULL,
    kind             text NOT NULL,
    status           text NOT NULL,
    visibility       text NOT NULL,
    deleted          boolean NOT NULL DEFAULT false,
    purged           boolean NOT NULL DEFAULT false,
    version          integer NOT NULL,
    lineage          integer NOT NULL,
    author_id        uuid NOT NULL,
    salt             bytea, -- for the digests on the trail; purge erases it
    unverified_since integer NOT NULL DEFAULT 0, -- the first Unverified version, or 0
    verified_through integer NOT NULL DEFAULT 0,
    cancels          uuid, -- on a credit note: the record that it cancels
    indexed          boolean NOT NULL DEFAULT false, -- whether search has this version
    updated_at       timestamptz NOT NULL
);
-- A path holds one live record at most, and any number that were deleted or archived.
CREATE UNIQUE INDEX records_by_path ON records (org_id, path_key,
    (CASE WHEN deleted OR status = 'archived' THEN id ELSE org_id END));
CREATE INDEX records_to_verify ON records (org_id, id) WHERE unverified_since > 0;
CREATE INDEX records_to_index ON records (org_id) WHERE NOT indexed;
CREATE UNIQUE INDEX records_cancelled_once ON records (cancels) WHERE cancels IS NOT NULL;

CREATE TABLE versions (
    record_id        uuid NOT NULL,
    version          integer NOT NULL,
    org_id           uuid NOT NULL,
    change_id        uuid NOT NULL, -- the event that holds the decision
    op               text NOT NULL,
    path             text NOT NULL,
    kind             text NOT NULL,
    body             text NOT NULL,
    fields           text NOT NULL, -- JSON, byte for byte as digested
    status           text NOT NULL,
    visibility       text NOT NULL,
    sha              text NOT NULL,
    deleted          boolean NOT NULL,
    -- Undo follows these two. A version's own number is its lineage, unless it is an Undo,
    -- which takes the lineage it restores. Parent is the lineage it replaced; 0 is "no record".
    lineage          integer NOT NULL,
    parent           integer NOT NULL,
    undone           boolean NOT NULL DEFAULT false,
    unverified_since integer NOT NULL,
    account_id       uuid NOT NULL,
    agent_id         uuid,
    connection_id    uuid,
    approval_id      uuid,
    created_at       timestamptz NOT NULL,
    PRIMARY KEY (record_id, version)
);
-- ANALYZE would copy content into its statistics, where a purge cannot erase it.
ALTER TABLE versions ALTER body SET STATISTICS 0, ALTER fields SET STATISTICS 0, ALTER sha SET STATISTICS 0;
CREATE INDEX versions_by_change ON versions (change_id);
CREATE INDEX versions_by_connection ON versions (connection_id, change_id) WHERE connection_id IS NOT NULL;
