-- +goose Up
CREATE TABLE upstreams (
    id               uuid PRIMARY KEY,
    org_id           uuid NOT NULL REFERENCES orgs,
    name             text NOT NULL, -- the prefix of its tools
    auth             text NOT NULL,
    address          text NOT NULL, -- a scheme and a host, or the operator's name for a command
    secret           bytea NOT NULL, -- sealed with the server's key: the whole URL, headers, OAuth client and tokens
    revision         integer NOT NULL DEFAULT 1, -- grows when a person changes the secret
    refreshing_until timestamptz NOT NULL DEFAULT '-infinity', -- one server at a time renews the OAuth token
    health           text NOT NULL DEFAULT 'unchecked',
    problem          text NOT NULL DEFAULT '',
    checked_at       timestamptz,
    check_due_at     timestamptz NOT NULL DEFAULT now() + interval '1 minute',
    UNIQUE (org_id, name)
);
CREATE INDEX upstreams_to_check ON upstreams (check_due_at);

CREATE TABLE upstream_tools (
    org_id      uuid NOT NULL,
    name        text COLLATE "C" NOT NULL, -- as agents call it
    upstream_id uuid NOT NULL REFERENCES upstreams ON DELETE CASCADE,
    offered     bytea, -- the definition that the upstream gives now; NULL if it gives none
    confirmed   bytea, -- the definition that a person gave the class to
    class       text NOT NULL DEFAULT '',
    PRIMARY KEY (org_id, name)
);
CREATE INDEX upstream_tools_by_upstream ON upstream_tools (upstream_id);

CREATE INDEX executions_to_forget ON executions (ended_at) WHERE op = 'call' AND proposal_id IS NULL AND ended_at IS NOT NULL;
