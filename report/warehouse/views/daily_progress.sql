SELECT d.day, d.gaps, {{columns "p" "progress"}}
FROM {{table "progress"}} AS p
JOIN {{table "daily_trend"}} AS d ON d.run_id = p.run_id
WHERE p.run_time >= {{historyStart}}
