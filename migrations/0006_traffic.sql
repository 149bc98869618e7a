-- Live traffic. Nothing here has a foreign key: a batch of records must never be refused.

-- What a group of requests has in common. The id is taken from a digest of the other columns.
CREATE TABLE traffic_lanes (
    id BIGINT PRIMARY KEY,
    environment_id TEXT NOT NULL,
    -- NULL from here on for requests that reached no release, or no route.
    release_id TEXT,
    effective_digest BYTEA,
    requested TEXT,
    route TEXT,
    model TEXT
);

CREATE TABLE traffic_records (
    request_id TEXT NOT NULL,
    environment_id TEXT NOT NULL,
    lane_id BIGINT NOT NULL,
    ended_at BIGINT NOT NULL,
    latency_ms BIGINT NOT NULL,
    ending TEXT NOT NULL,
    status BIGINT NOT NULL,
    code TEXT,
    input_tokens BIGINT,
    cached_tokens BIGINT,
    output_tokens BIGINT,
    input_band BIGINT NOT NULL,
    cost BIGINT,
    no_price TEXT
);
CREATE INDEX traffic_records_by_time ON traffic_records (environment_id, ended_at);
CREATE INDEX traffic_problems_by_time ON traffic_records (environment_id, ended_at)
    WHERE ending <> 'served' OR cost IS NULL;

-- Sums over the period of `span` milliseconds from `start`, kept in the records' own transaction.
CREATE TABLE traffic_totals (
    environment_id TEXT NOT NULL,
    span BIGINT NOT NULL,
    start BIGINT NOT NULL,
    lane_id BIGINT NOT NULL,
    input_band BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    errors BIGINT NOT NULL,
    priced BIGINT NOT NULL,
    unpriced BIGINT NOT NULL,
    cost BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    PRIMARY KEY (environment_id, span, start, lane_id, input_band)
);

CREATE TABLE traffic_latencies (
    environment_id TEXT NOT NULL,
    span BIGINT NOT NULL,
    start BIGINT NOT NULL,
    lane_id BIGINT NOT NULL,
    up_to_ms BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    PRIMARY KEY (environment_id, span, start, lane_id, up_to_ms)
);

-- Each node's last committed batch, so that one sent again after a lost acknowledgement is not counted twice.
CREATE TABLE traffic_batches (
    node_id TEXT PRIMARY KEY,
    batch BIGINT NOT NULL
);

-- Kept apart from `contents`, because it is deleted when the environment's retention ends.
CREATE TABLE traffic_captures (
    request_id TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    requested TEXT NOT NULL,
    question_preview TEXT NOT NULL,
    answer_preview TEXT NOT NULL,
    has_tool_calls BOOLEAN NOT NULL,
    answer BYTEA NOT NULL,
    request BYTEA NOT NULL
);
CREATE INDEX traffic_captures_by_time ON traffic_captures (environment_id, ended_at, request_id, requested);
