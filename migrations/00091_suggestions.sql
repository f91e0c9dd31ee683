-- +goose Up
CREATE INDEX proposals_held_by_mode ON proposals (org_id, decided_at) WHERE state = 'approved' AND because IN ('ask-first', 'creates-only');
CREATE INDEX tallies_undone ON tallies (org_id, day) WHERE undone > 0;
