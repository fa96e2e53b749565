-- Times are text of a fixed width, in UTC: 2026-01-31 23:59:59.000000Z.
-- The columns that statistics read come first, because SQLite decodes a row from its start.
CREATE TABLE sandbox_metrics (
    id INTEGER PRIMARY KEY,
    timestamp TEXT NOT NULL,
    -- With IN, SQLite would build a table of the names for every row.
    status TEXT NOT NULL CHECK (
        status = 'SUCCESS' OR status = 'FAILURE' OR status = 'TIMEOUT' OR status = 'CPU_LIMIT'
        OR status = 'MEMORY_LIMIT' OR status = 'OUTPUT_LIMIT' OR status = 'DISK_LIMIT'
        OR status = 'POLICY_VIOLATION' OR status = 'CRASH' OR status = 'CANCELLED'
    ),
    execution_time_ms REAL,
    fuel INTEGER,
    memory_used_mb REAL,
    code_hash TEXT,
    error_type TEXT,
    metadata TEXT,
    error_message TEXT,
    execution_id TEXT NOT NULL UNIQUE,
    success BOOLEAN,
    created_at TEXT,
    code_length INTEGER,
    memory_peak_mb REAL,
    timeout_limit_s INTEGER,
    memory_limit_mb INTEGER,
    fuel_limit INTEGER,
    disk_used_mb REAL,
    timeout_s REAL,
    memory_mb REAL,
    output_limit_kb REAL,
    disk_limit_mb REAL,
    exit_code INTEGER,
    error_line INTEGER,
    label TEXT,
    policy TEXT,
    seed INTEGER,
    start_time TEXT,
    runtime TEXT,
    image TEXT,
    runtime_id TEXT,
    session_id TEXT,
    cached BOOLEAN
);
-- Every index grows at its end. One on a random key, such as code_hash, would cost more than all the rest of a row.
CREATE INDEX sandbox_metrics_timestamp_status ON sandbox_metrics (timestamp, status);
CREATE INDEX sandbox_metrics_failures ON sandbox_metrics (timestamp) WHERE success = FALSE;

CREATE TABLE sandbox_audits (
    execution_id TEXT PRIMARY KEY,
    timestamp TEXT NOT NULL,
    audit BLOB NOT NULL
);
CREATE INDEX sandbox_audits_timestamp ON sandbox_audits (timestamp);

CREATE TABLE sandbox_alerts (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    rule TEXT NOT NULL,
    subject TEXT NOT NULL,
    message TEXT NOT NULL,
    execution_id TEXT,
    started_at TEXT NOT NULL,
    last_seen_at TEXT NOT NULL,
    ends_at TEXT NOT NULL
);
CREATE INDEX sandbox_alerts_ends_at ON sandbox_alerts (ends_at);
