{# Per categorical attribute, value and class: rows. Cheaper than `frequencies`; training reads it. #}
{% import "parts.sql" as parts with context %}
SELECT attribute, value, class, n
FROM ({{ parts.category_counts() }}) AS counts
