-- +goose Up
-- An unconfirmed address gets one mail, which asks for it to be confirmed.
ALTER TABLE channels ADD asked_to_confirm boolean NOT NULL DEFAULT false;
