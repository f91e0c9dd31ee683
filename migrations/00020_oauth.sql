-- +goose Up
-- Clients belong to no org: they register before anybody has signed in.
CREATE TABLE oauth_clients (
    id           text PRIMARY KEY,
    metadata     json NOT NULL,
    secret_hash  bytea,
    ever_allowed boolean NOT NULL DEFAULT false, -- such a client is kept for good
    stored_at    timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX oauth_clients_never_allowed ON oauth_clients (stored_at) WHERE NOT ever_allowed;

INSERT INTO oauth_clients (id, metadata, ever_allowed) VALUES ('countersign', '{
    "client_name": "Countersign command line", "token_endpoint_auth_method": "none",
    "grant_types": ["urn:ietf:params:oauth:grant-type:device_code", "refresh_token"]}', true);

CREATE TABLE oauth_grants (
    connection_id uuid PRIMARY KEY REFERENCES connections ON DELETE CASCADE,
    org_id        uuid NOT NULL,
    account_id    uuid NOT NULL,
    client_id     text NOT NULL REFERENCES oauth_clients,
    code_hash     bytea NOT NULL CONSTRAINT one_grant_for_a_code UNIQUE, -- of an authorization code or a device code
    challenge     text NOT NULL,
    redirect_uri  text NOT NULL,
    exchanged     boolean NOT NULL DEFAULT false
);
CREATE INDEX oauth_grants_by_client ON oauth_grants (client_id);
CREATE INDEX oauth_grants_unexchanged ON oauth_grants (connection_id) WHERE NOT exchanged;

CREATE TABLE oauth_refresh_tokens (
    hash          bytea PRIMARY KEY,
    org_id        uuid NOT NULL,
    connection_id uuid NOT NULL REFERENCES oauth_grants ON DELETE CASCADE,
    retired_at    timestamptz
);
CREATE INDEX oauth_refresh_tokens_by_grant ON oauth_refresh_tokens (connection_id, retired_at);
CREATE INDEX oauth_refresh_tokens_retired ON oauth_refresh_tokens (retired_at);
CREATE INDEX access_tokens_to_expire ON tokens (expires_at) WHERE connection_id IS NOT NULL AND expires_at IS NOT NULL;

CREATE TABLE oauth_devices (
    code_hash  bytea PRIMARY KEY,
    user_code  text NOT NULL UNIQUE,
    client_id  text NOT NULL REFERENCES oauth_clients ON DELETE CASCADE,
    agent      text NOT NULL,
    computer   text NOT NULL,
    address    text NOT NULL,
    scope      text NOT NULL,
    write_mode text NOT NULL,
    denied     boolean NOT NULL DEFAULT false,
    expires_at timestamptz NOT NULL
);
CREATE INDEX oauth_devices_by_client ON oauth_devices (client_id);

CREATE TABLE oauth_counts (
    bucket     bytea PRIMARY KEY,
    count      integer NOT NULL,
    expires_at timestamptz NOT NULL
);
