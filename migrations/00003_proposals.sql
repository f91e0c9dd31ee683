-- +goose Up
CREATE TABLE proposals (
    id            uuid PRIMARY KEY,
    org_id        uuid NOT NULL,
    agent_id      uuid NOT NULL,
    connection_id uuid NOT NULL,
    account_id    uuid NOT NULL, -- the person the agent acts for
    session       text NOT NULL,
    choice        text NOT NULL, -- the posting mode that the caller chose, if any
    op            text NOT NULL,
    target        text NOT NULL,
    summary       text NOT NULL,
    paths         text[] NOT NULL, -- keys of the paths that it touches, its own first
    records       uuid[] NOT NULL,
    restricted_to uuid, -- set when only this person, owners and admins may read it
    because       text NOT NULL,
    holds         text[] NOT NULL, -- every code that held
    -- Content. Purge erases these six.
    change        bytea,
    original      bytea, -- the agent's own change, once a reviewer has edited it
    fingerprint   bytea,
    salt          bytea,
    agent_note    text NOT NULL,
    preview       bytea, -- as the reviewer saw it when deciding
    state         text NOT NULL DEFAULT 'pending',
    note          text NOT NULL DEFAULT '', -- the reviewer's, or why it was withdrawn
    digest        text NOT NULL DEFAULT '', -- the digest that was decided on
    edited        boolean NOT NULL DEFAULT false,
    -- The approvals that it needed before it was edited, and so still needs.
    approvers     integer NOT NULL DEFAULT 0,
    other_person  boolean NOT NULL DEFAULT false,
    change_id     uuid, -- the change that landed
    sha           text NOT NULL DEFAULT '',
    decided_by    uuid,
    decided_at    timestamptz,
    created_at    timestamptz NOT NULL,
    expires_at    timestamptz
);
-- ANALYZE would copy content into its statistics, where a purge cannot erase it.
ALTER TABLE proposals ALTER change SET STATISTICS 0, ALTER original SET STATISTICS 0, ALTER preview SET STATISTICS 0,
    ALTER agent_note SET STATISTICS 0, ALTER note SET STATISTICS 0;
CREATE INDEX proposals_by_state ON proposals (org_id, state, id);
CREATE INDEX proposals_by_agent ON proposals (agent_id, state, id);
CREATE INDEX proposals_decided ON proposals (org_id, decided_at, id) WHERE state <> 'pending';
CREATE INDEX proposals_by_fingerprint ON proposals (fingerprint) WHERE state IN ('pending', 'rejected');
CREATE INDEX proposals_by_path ON proposals (agent_id, (paths[1])) WHERE state = 'pending';
CREATE INDEX proposals_to_expire ON proposals (expires_at) WHERE state = 'pending' AND expires_at IS NOT NULL;

-- +goose StatementBegin
CREATE FUNCTION count_pending() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE agents SET pending = pending + added.n
    FROM (SELECT agent_id, count(*) AS n FROM inserted WHERE state = 'pending' GROUP BY agent_id) added
    WHERE id = added.agent_id;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER proposals_added AFTER INSERT ON proposals REFERENCING NEW TABLE AS inserted
    FOR EACH STATEMENT EXECUTE FUNCTION count_pending();

-- +goose StatementBegin
CREATE FUNCTION settle_proposal() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE agents SET pending = pending - 1 WHERE id = NEW.agent_id;
    PERFORM pg_notify('proposal_changed', NEW.id::text);
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER proposals_settled AFTER UPDATE OF state ON proposals
    FOR EACH ROW WHEN (OLD.state = 'pending' AND NEW.state <> 'pending') EXECUTE FUNCTION settle_proposal();

-- An approval names a proposal and its digest, or a draft's version, or both.
CREATE TABLE approvals (
    id             uuid PRIMARY KEY,
    org_id         uuid NOT NULL,
    account_id     uuid NOT NULL,
    proposal_id    uuid,
    digest         text,
    -- For a posting: it may follow only this version of the record, and must have this sha.
    record_id      uuid,
    record_version integer,
    posted_sha     text,
    created_at     timestamptz NOT NULL
);
CREATE INDEX approvals_by_proposal ON approvals (proposal_id) WHERE proposal_id IS NOT NULL;
CREATE INDEX approvals_by_record ON approvals (record_id, record_version) WHERE record_id IS NOT NULL;

CREATE TABLE idempotency_keys (
    org_id     uuid NOT NULL,
    key        text NOT NULL,
    owner_id   uuid NOT NULL, -- a connection, or the account of a person
    request    bytea NOT NULL, -- a digest
    answer     bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (org_id, key, owner_id)
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);

-- The trail. It holds no content. Ids are ordered by the database's clock.
CREATE TABLE events (
    org_id        uuid NOT NULL,
    id            uuid NOT NULL,
    at            timestamptz NOT NULL,
    action        text NOT NULL,
    account_id    uuid, -- the person, or the person that the agent acts for
    agent_id      uuid,
    connection_id uuid,
    session       text NOT NULL,
    op            text NOT NULL,
    target        text NOT NULL,
    proposal_id   uuid,
    outcome       text NOT NULL,
    because       text NOT NULL,
    restricted_to uuid,
    -- One element for each thing that the change touched.
    records       uuid[],
    paths         text[],
    kinds         text[],
    facts         bigint[], -- packed, each with its format's version
    tool          text NOT NULL,
    rules         uuid[], -- the rules that matched
    detail        json,
    PRIMARY KEY (org_id, id)
);
CREATE INDEX events_by_agent ON events (agent_id, id) WHERE agent_id IS NOT NULL;

-- Ends connections for good: their tokens go, and their pending proposals are withdrawn.
-- +goose StatementBegin
CREATE FUNCTION revoke_connections(ids uuid[]) RETURNS void LANGUAGE sql AS $$
    UPDATE connections SET revoked_at = now() WHERE id = ANY (ids) AND revoked_at IS NULL;
    DELETE FROM tokens WHERE connection_id = ANY (ids);
    UPDATE proposals SET state = 'withdrawn', note = 'Its connection was revoked.', decided_at = clock_timestamp()
    WHERE state = 'pending' AND connection_id = ANY (ids)
      AND agent_id IN (SELECT agent_id FROM connections WHERE id = ANY (ids));
$$;
-- +goose StatementEnd
