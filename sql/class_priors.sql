{# Per class: its training rows, and their share of all. #}
SELECT class, n, n * 1e0 / SUM(n * 1e0) OVER () AS probability
FROM (
  SELECT {{ label }} AS class, COUNT(*) AS n FROM {{ train }} AS t GROUP BY {{ label }}
) AS counted
