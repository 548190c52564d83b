-- Ready queries on the dataset that fleetaudit loads. Replace PROJECT.DATASET in each.

-- Which team has the most to fix?
-- This goes by the project label team.
SELECT (SELECT l.value FROM UNNEST(project_labels) AS l WHERE l.key = 'team') AS team,
  COUNTIF(severity = 'critical') AS critical, COUNTIF(severity = 'high') AS high, COUNT(*) AS total
FROM `PROJECT.DATASET.current_findings`
GROUP BY team
ORDER BY critical DESC, high DESC;

-- Which node pools put workloads at risk?
SELECT f.project, f.location, f.cluster, pool, COUNT(*) AS findings
FROM `PROJECT.DATASET.current_findings` AS f, UNNEST(f.node_pools) AS pool
WHERE f.check IN ('disk-pool-incompatible', 'disk-attach-rejected')
GROUP BY f.project, f.location, f.cluster, pool
ORDER BY findings DESC;

-- Where is Persistent Disk still in use?
SELECT project, location, cluster, disk_type, COUNT(*) AS volumes, SUM(size_gib) AS gib
FROM `PROJECT.DATASET.current_volumes`
WHERE STARTS_WITH(disk_type, 'pd-')
GROUP BY project, location, cluster, disk_type
ORDER BY gib DESC;

-- Is the migration moving?
-- Read it with gaps: the volumes of a cluster that was not read are unknown or missing that day.
SELECT day, stage, SUM(volumes) AS volumes, SUM(gib) AS gib, MAX(gaps) AS gaps
FROM `PROJECT.DATASET.daily_progress`
GROUP BY day, stage
ORDER BY day, stage;

-- What has been open longest?
SELECT days_open, severity, project, cluster, namespace, name, summary
FROM `PROJECT.DATASET.finding_lifetimes`
WHERE state = 'open' AND severity IN ('critical', 'high')
ORDER BY days_open DESC
LIMIT 20;

-- How long do fixes take?
SELECT l.check, COUNT(*) AS resolved, ROUND(AVG(l.days_open), 1) AS mean_days, MAX(l.days_open) AS longest_days
FROM `PROJECT.DATASET.finding_lifetimes` AS l
WHERE l.state = 'resolved'
GROUP BY l.check
ORDER BY mean_days DESC;

-- What is suppressed, and until when?
SELECT f.suppressed_until, f.suppression_reason, f.severity, f.project, f.cluster, f.namespace, f.name
FROM `PROJECT.DATASET.findings` AS f
JOIN `PROJECT.DATASET.latest_run` AS r ON r.run_id = f.run_id
WHERE f.run_time >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 35 DAY) AND f.state = 'suppressed'
ORDER BY f.suppressed_until;

-- Which pools can reach a Google service account?
-- This needs node_identities: true.
SELECT account, n.project, n.location, n.cluster, n.node_pool, COUNT(*) AS nodes
FROM `PROJECT.DATASET.node_identities` AS n
JOIN `PROJECT.DATASET.latest_run` AS r ON r.run_id = n.run_id
CROSS JOIN UNNEST(n.accounts) AS account
WHERE n.run_time >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 35 DAY)
GROUP BY account, n.project, n.location, n.cluster, n.node_pool
ORDER BY account, nodes DESC;
