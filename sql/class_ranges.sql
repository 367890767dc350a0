{# Per numeric attribute and class: rows, gaps, range, mean and population deviation. #}
{% import "parts.sql" as parts with context %}
SELECT attribute, class, n, n - present AS missing, minimum, maximum, mean, deviation
FROM ({{ parts.ranges(by_class=true) }}) AS ranges
