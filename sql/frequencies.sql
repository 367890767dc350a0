{#
  Per attribute, value or interval, and class: rows, the probability of the class given the value,
  and the likelihood of the value given the class. `low` and `high` are an interval's extreme values.
#}
{% import "parts.sql" as parts with context %}
SELECT attribute, value, low, high, class, n, n / value_n AS probability, n / class_n AS likelihood
FROM ({{ parts.counts_with_totals() }}) AS counts
