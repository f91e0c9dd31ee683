-- +goose Up
-- A channel is where notifications go: one member's mail, a Slack-compatible webhook or a signed webhook.
CREATE TABLE channels (
    id          uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    org_id      uuid NOT NULL REFERENCES orgs,
    kind        text NOT NULL,
    name        text NOT NULL DEFAULT '',
    host        text NOT NULL DEFAULT '',
    endpoint    bytea, -- the address and the signing secret, encrypted
    agent_id    uuid, -- if set, the channel hears only of this agent
    account_id  uuid, -- for mail
    wants       text NOT NULL DEFAULT 'all',
    busy_until  timestamptz NOT NULL DEFAULT '-infinity', -- a job is sending, or is about to
    quiet_until timestamptz NOT NULL DEFAULT '-infinity',
    quiet_for   interval NOT NULL DEFAULT '0',
    reminded_at timestamptz NOT NULL DEFAULT '-infinity',
    created_at  timestamptz NOT NULL DEFAULT now(),
    UNIQUE (org_id, account_id),
    FOREIGN KEY (org_id, account_id) REFERENCES members ON DELETE CASCADE
);

INSERT INTO channels (org_id, kind, account_id) SELECT org_id, 'mail', account_id FROM members;

-- +goose StatementBegin
CREATE FUNCTION add_mail_channel() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO channels (org_id, kind, account_id) VALUES (NEW.org_id, 'mail', NEW.account_id);
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER members_get_mail AFTER INSERT ON members FOR EACH ROW EXECUTE FUNCTION add_mail_channel();

-- A delivery holds no content. It names a span of proposals, and its message is made when it is sent.
CREATE TABLE deliveries (
    id             uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    seq            bigint GENERATED ALWAYS AS IDENTITY,
    org_id         uuid NOT NULL,
    channel_id     uuid NOT NULL REFERENCES channels ON DELETE CASCADE,
    topic          text NOT NULL,
    first_proposal uuid,
    last_proposal  uuid,
    state          text NOT NULL DEFAULT 'pending',
    attempts       integer NOT NULL DEFAULT 0,
    result         text NOT NULL DEFAULT '',
    due_at         timestamptz NOT NULL DEFAULT now(),
    created_at     timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX deliveries_by_org ON deliveries (org_id, seq);
CREATE INDEX deliveries_by_channel ON deliveries (channel_id, seq);
CREATE INDEX deliveries_tried ON deliveries (channel_id, seq) WHERE result <> '';
CREATE INDEX deliveries_by_age ON deliveries (created_at);
CREATE INDEX deliveries_due ON deliveries (channel_id, due_at, seq) WHERE state = 'pending';
CREATE UNIQUE INDEX deliveries_gathering ON deliveries (channel_id) WHERE topic = 'requests' AND attempts = 0;

-- What has happened to proposals and is not yet handed to the channels. A row commits with its proposal and
-- is deleted with the making of its deliveries, so neither a crash nor the order of commits can lose one.
CREATE TABLE proposal_news (
    seq         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    org_id      uuid NOT NULL,
    agent_id    uuid NOT NULL,
    proposal_id uuid NOT NULL,
    state       text NOT NULL,
    at          timestamptz NOT NULL DEFAULT clock_timestamp()
);

-- +goose StatementBegin
CREATE FUNCTION add_proposal_news() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO proposal_news (org_id, agent_id, proposal_id, state) VALUES (NEW.org_id, NEW.agent_id, NEW.id, NEW.state);
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER news_of_proposing AFTER INSERT ON proposals
    FOR EACH ROW WHEN (NEW.state = 'pending') EXECUTE FUNCTION add_proposal_news();
CREATE TRIGGER news_of_deciding AFTER UPDATE OF state ON proposals
    FOR EACH ROW WHEN (OLD.state = 'pending' AND NEW.state <> 'pending') EXECUTE FUNCTION add_proposal_news();
