-- A narrowed run has a history of its own, so it counts only when all runs are narrowed.
WITH eligible AS (
  SELECT run_id, run_time, narrowed
  FROM {{table "counted_runs"}}
  WHERE TRUE
  QUALIFY NOT narrowed OR COUNTIF(NOT narrowed) OVER () = 0
),
sightings AS (
  SELECT f.id, f.previous_id, f.check, f.severity, f.state, f.first_seen, f.last_seen,
    f.project, f.location, f.cluster, f.project_labels, f.cluster_labels,
    f.kind, f.namespace, f.name, f.workload, f.summary, r.run_id, r.run_time,
    f.state IN ('resolved', 'gone') AS closed,
    LAG(f.state) OVER (PARTITION BY f.id ORDER BY r.run_time, r.run_id) AS state_before
  FROM {{table "findings"}} AS f
  JOIN eligible AS r ON r.run_id = f.run_id
  WHERE f.run_time >= {{historyStart}}
),
-- A finding that comes back after it closed starts a new episode.
episodes AS (
  SELECT *,
    1 + COUNTIF(NOT closed AND COALESCE(state_before, '') IN ('resolved', 'gone'))
      OVER (PARTITION BY id ORDER BY run_time, run_id) AS episode
  FROM sightings
),
lifetimes AS (
  SELECT *,
    MIN(first_seen) OVER (PARTITION BY id, episode) AS opened_at,
    MIN(IF(closed, run_time, NULL)) OVER (PARTITION BY id, episode) AS closed_at
  FROM episodes
  WHERE TRUE
  QUALIFY ROW_NUMBER() OVER (PARTITION BY id, episode ORDER BY run_time DESC, run_id DESC) = 1
),
fleet AS (
  SELECT MAX(run_time) AS audited_at FROM eligible WHERE NOT narrowed
),
-- A warning that comes true goes on under another id, and keeps its first_seen.
renamed AS (
  SELECT previous_id AS id, MAX(run_time) AS renamed_at FROM sightings WHERE previous_id IS NOT NULL GROUP BY previous_id
)
SELECT l.id, l.episode, l.check, l.severity,
  -- Absent: a later run of the fleet lacks it, but had no history to resolve it against.
  IF(NOT l.closed AND l.run_time < fleet.audited_at, 'absent', l.state) AS state,
  l.opened_at AS first_seen, l.last_seen, l.closed_at,
  ROUND(TIMESTAMP_DIFF(COALESCE(l.closed_at, l.run_time), l.opened_at, SECOND) / 86400, 1) AS days_open,
  l.project, l.location, l.cluster, l.project_labels, l.cluster_labels,
  l.kind, l.namespace, l.name, l.workload, l.summary
FROM lifetimes AS l
CROSS JOIN fleet
LEFT JOIN renamed AS n ON n.id = l.id
WHERE l.closed OR n.renamed_at IS NULL OR n.renamed_at < l.run_time
