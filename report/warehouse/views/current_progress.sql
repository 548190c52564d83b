SELECT {{columns "p" "progress"}}
FROM {{table "progress"}} AS p
JOIN {{table "latest_run"}} AS r ON r.run_id = p.run_id
WHERE p.run_time >= {{recently}}
