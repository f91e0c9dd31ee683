-- +goose Up
DROP INDEX access_tokens_to_expire;
CREATE INDEX tokens_to_expire ON tokens (expires_at) WHERE expires_at IS NOT NULL;

-- +goose StatementBegin
CREATE FUNCTION forget_refresh_tokens() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM oauth_refresh_tokens WHERE connection_id = NEW.id;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER revoking_forgets_refresh_tokens AFTER UPDATE OF revoked_at ON connections
    FOR EACH ROW WHEN (NEW.revoked_at IS NOT NULL) EXECUTE FUNCTION forget_refresh_tokens();

DELETE FROM oauth_refresh_tokens WHERE connection_id IN (SELECT id FROM connections WHERE revoked_at IS NOT NULL);
