{# Per attribute and class: its commonest value or interval, and that value's share of the class. #}
{% import "parts.sql" as parts with context %}
SELECT attribute, class, value, low, high, n, n / class_n AS share
FROM (
  SELECT counts.*,
    ROW_NUMBER() OVER (PARTITION BY place, class ORDER BY value IS NULL, n DESC, value) AS standing
  FROM ({{ parts.counts_with_totals() }}) AS counts
) AS ranked
WHERE standing = 1
