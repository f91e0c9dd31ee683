-- +goose Up
CREATE TABLE actions (
    org_id   uuid NOT NULL REFERENCES orgs,
    name_key text COLLATE "C" NOT NULL,
    name     text NOT NULL,
    effect   text NOT NULL,
    PRIMARY KEY (org_id, name_key)
);
