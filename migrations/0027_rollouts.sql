CREATE TABLE rollouts (
    id TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL REFERENCES environments,
    release_id TEXT NOT NULL REFERENCES releases,
    previous_release_id TEXT NOT NULL REFERENCES releases,
    terms TEXT NOT NULL,
    state TEXT NOT NULL,
    is_active BOOLEAN NOT NULL,
    stage BIGINT NOT NULL,
    stage_started_at BIGINT NOT NULL,
    watch TEXT NOT NULL,
    quality TEXT NOT NULL,
    accepts_changed_evidence BOOLEAN NOT NULL,
    reason_digest BYTEA,
    credential TEXT NOT NULL,
    started_by TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    ended_at BIGINT
);
CREATE INDEX rollouts_by_time ON rollouts (environment_id, started_at);
CREATE UNIQUE INDEX one_active_rollout ON rollouts (environment_id) WHERE is_active;

CREATE TABLE rollout_steps (
    rollout_id TEXT NOT NULL REFERENCES rollouts,
    number BIGINT NOT NULL,
    kind TEXT NOT NULL,
    summary TEXT NOT NULL,
    taken_by TEXT NOT NULL,
    taken_at BIGINT NOT NULL,
    PRIMARY KEY (rollout_id, number)
);

-- A guard's difference and interval after so many results, in hundredths of a point.
CREATE TABLE rollout_readings (
    rollout_id TEXT NOT NULL REFERENCES rollouts,
    guard TEXT NOT NULL,
    compared BIGINT NOT NULL,
    read_at BIGINT NOT NULL,
    difference BIGINT NOT NULL,
    low BIGINT NOT NULL,
    high BIGINT NOT NULL,
    PRIMARY KEY (rollout_id, guard, compared)
);

-- The answered requests that can still take a score, and which release answered each.
CREATE TABLE rollout_unscored (
    rollout_id TEXT NOT NULL,
    request_id TEXT NOT NULL,
    side TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    PRIMARY KEY (rollout_id, request_id)
);
CREATE INDEX rollout_unscored_by_time ON rollout_unscored (ended_at);

-- The test cases that live quality made of sampled requests. Each is compared once.
CREATE TABLE rollout_samples (
    rollout_id TEXT NOT NULL REFERENCES rollouts,
    case_id TEXT NOT NULL,
    case_version BIGINT NOT NULL,
    is_waiting BOOLEAN NOT NULL,
    PRIMARY KEY (rollout_id, case_id)
);
