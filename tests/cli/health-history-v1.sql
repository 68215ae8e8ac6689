-- A health history of version 1. Every later release must read it: never edit this file.
PRAGMA application_id = 1280591921;
PRAGMA user_version = 1;
CREATE TABLE checks (
    id INTEGER PRIMARY KEY,
    base_url TEXT NOT NULL,
    checked_at TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    state TEXT NOT NULL,
    status INTEGER,
    latency_ms REAL,
    reason TEXT
);
CREATE INDEX checks_of_endpoint ON checks (base_url, endpoint, id);
INSERT INTO checks VALUES
    (1, 'http://api.example', '2026-12-01T09:00:00+00:00', 'GET /ping', 'up', 200, 10.0, NULL),
    (2, 'http://api.example', '2026-12-01T10:00:00+00:00', 'GET /ping', 'up', 200, 40.0, NULL),
    (3, 'http://api.example', '2026-12-01T11:00:00+00:00', 'GET /ping', 'down', 503, 1.0, '503 Service Unavailable'),
    (4, 'http://api.example', '2026-12-01T12:00:00+00:00', 'GET /ping', 'reachable', 401, 20.0, '401 Unauthorized'),
    (5, 'http://api.example', '2026-12-01T13:00:00+00:00', 'GET /ping', 'down', NULL, NULL, 'timed out'),
    (6, 'http://api.example', '2026-12-01T14:00:00+00:00', 'GET /ping', 'up', 200, 700.0, NULL),
    (7, 'http://api.example', '2026-12-01T15:00:00+00:00', 'GET /ping', 'up', 200, 30.0, NULL);
