{#
  Per attribute. `entropy` is that of the class once the value is known, and `information_gain` is
  how far that lies below the class's own entropy, both in bits. A gap counts as a value.
#}
{% import "parts.sql" as parts with context %}
SELECT s.attribute, s.entropy, s.class_entropy - s.entropy AS information_gain,
  s.dominant_value, s.dominant_low, s.dominant_high, s.dominant_share, s.missing,
  r.minimum, r.maximum, r.mean, r.deviation
FROM (
  SELECT place, attribute,
    SUM(n / total_n * LN(value_n / n)) / LN(2e0) AS entropy,
    SUM(n / total_n * LN(total_n / class_n)) / LN(2e0) AS class_entropy,
    MAX(CASE WHEN standing = 1 THEN value END) AS dominant_value,
    MAX(CASE WHEN standing = 1 THEN low END) AS dominant_low,
    MAX(CASE WHEN standing = 1 THEN high END) AS dominant_high,
    MAX(CASE WHEN standing = 1 THEN value_n / total_n END) AS dominant_share,
    SUM(CASE WHEN value IS NULL THEN n ELSE 0e0 END) AS missing
  FROM (
    SELECT counts.*,
      ROW_NUMBER() OVER (PARTITION BY place ORDER BY value IS NULL, value_n DESC, value) AS standing
    FROM ({{ parts.counts_with_totals() }}) AS counts
  ) AS ranked
  GROUP BY place, attribute
) AS s
LEFT JOIN ({{ parts.ranges(by_class=false) }}) AS r ON r.place = s.place
