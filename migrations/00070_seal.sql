-- +goose Up
-- An org's Merkle log. Nothing on the write path touches these tables.
CREATE TABLE seals (
    org_id     uuid PRIMARY KEY REFERENCES orgs,
    size       bigint NOT NULL DEFAULT 0,
    peaks      bytea NOT NULL DEFAULT '', -- the hashes that the next leaf needs
    checkpoint text NOT NULL DEFAULT '',
    settled    uuid -- every event up to this id is sealed
) WITH (fillfactor = 50);

CREATE TABLE seal_leaves (
    org_id     uuid NOT NULL,
    position   bigint NOT NULL,
    event_id   uuid NOT NULL,
    hash       bytea NOT NULL,
    checkpoint text, -- on the last of the leaves that were sealed together
    PRIMARY KEY (org_id, position),
    UNIQUE (org_id, event_id)
);
CREATE TRIGGER seal_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON seal_leaves
    FOR EACH STATEMENT EXECUTE FUNCTION refuse('trail_append_only');

-- What each agent's changes came to on each UTC day. An event is counted as it is sealed, and so once.
CREATE TABLE tallies (
    org_id        uuid NOT NULL,
    day           date NOT NULL,
    agent_id      uuid NOT NULL,
    restricted_to uuid,
    applied       bigint NOT NULL,
    proposed      bigint NOT NULL,
    refused       bigint NOT NULL,
    undone        bigint NOT NULL,
    decided       bigint NOT NULL,
    waited        double precision NOT NULL, -- seconds, over all the decided
    UNIQUE NULLS NOT DISTINCT (org_id, day, agent_id, restricted_to)
) WITH (fillfactor = 70);
