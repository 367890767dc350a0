{#
  What the statistics views share. Each view spells its parts out instead of naming another view,
  so that a whole new family of views can be staged beside the old one and swapped in at once.

  train       the table of training rows, read as `t`
  label       its class column
  numbers     its numeric features, each with a position, a name and an expression
  categories  its categorical features, likewise; the positions of each kind are consecutive
  as_lists    whether to unnest all features of a kind at once, which DuckDB plans much sooner;
              plain columns are then listed bare, and read by `as_number` or `as_text` afterwards
  literal     writes text as SQL, and `json` a list as text

  Features are taken a group at a time, which keeps the scans few and each CASE short.
  Every UNION starts with an empty SELECT, for a set that has no feature of that kind.
#}
{% set GROUP = (numbers + categories) | length if as_lists else 40 %}
{% set INTERVALS = 5 %}
{% set no_text = as_text.format("''") %}

{% macro cells(features, reading) %}
  SELECT CAST(heading AS INTEGER) AS place, {{ reading.format("cell") }} AS x, class
  FROM (
    SELECT {{ label }} AS class
      {% for feature in features %}, {{ feature.expression }} AS "{{ feature.position }}"{% endfor %}

    FROM {{ train }} AS t
  ) UNPIVOT INCLUDE NULLS (cell FOR heading IN (COLUMNS(* EXCLUDE (class))))
{% endmacro %}

{% macro names(features) %}
  {% if as_lists %}
  {% set listed = json(features | map(attribute="name") | list) %}
  SELECT UNNEST(RANGE({{ features[0].position }}, {{ features[-1].position + 1 }})) AS place,
    {{ as_text.format("UNNEST(CAST(CAST(" ~ literal(listed) ~ " AS JSON) AS VARCHAR[]))") }} AS attribute
  {% endif %}
  {% for feature in features if not as_lists %}
  SELECT {{ feature.position }} AS place, {{ as_text.format(literal(feature.name)) }} AS attribute
  {{ "UNION ALL" if not loop.last }}
  {% endfor %}
{% endmacro %}

{% macro value_at(place, features) %}
  CASE {{ place }}
    {% for feature in features %}
    WHEN {{ feature.position }} THEN {{ feature.expression }}
    {% endfor %}
  END
{% endmacro %}

{# One scan sums up a group of columns; the join then turns those columns into rows. #}
{% macro summary(features, aggregates, by_class) %}
  {% if as_lists %}
  SELECT place, attribute, s.* EXCLUDE (place)
  FROM (
    SELECT place, {{ "class," if by_class }} COUNT(*) AS n
      {% for figure, aggregate in aggregates.items() %}
      , {{ aggregate }}(x) AS {{ figure }}
      {% endfor %}
    FROM ({{ cells(features, as_number) }}) AS cells
    GROUP BY ALL
  ) AS s
  JOIN ({{ names(features) }}) AS a USING (place)
  {% else %}
  SELECT a.place, a.attribute, {{ "s.class," if by_class }} s.n
    {% for figure in aggregates %}
    , CASE a.place
        {% for feature in features %}
        WHEN {{ feature.position }} THEN s.{{ figure }}_{{ feature.position }}
        {% endfor %}
      END AS {{ figure }}
    {% endfor %}
  FROM (
    SELECT {{ label ~ " AS class," if by_class }} COUNT(*) AS n
      {% for feature in features %}
      {% for figure, aggregate in aggregates.items() %}
      , {{ aggregate }}({{ feature.expression }}) AS {{ figure }}_{{ feature.position }}
      {% endfor %}
      {% endfor %}
    FROM {{ train }} AS t
    {{ "GROUP BY " ~ label if by_class }}
  ) AS s
  CROSS JOIN ({{ names(features) }}) AS a
  {% endif %}
{% endmacro %}

{% macro ranges(by_class) %}
  SELECT 0 AS place, {{ no_text }} AS attribute, {{ no_text ~ " AS class," if by_class }} 0 AS n,
    0 AS present, 0e0 AS minimum, 0e0 AS maximum, 0e0 AS mean, 0e0 AS deviation
  FROM (SELECT 1) AS nothing_yet WHERE FALSE
  {% for features in numbers | batch(GROUP) %}
  UNION ALL
  {{ summary(features, {
    "present": "COUNT", "minimum": "MIN", "maximum": "MAX", "mean": "AVG", "deviation": "STDDEV_POP"
  }, by_class) }}
  {% endfor %}
{% endmacro %}

{# Rows per category and class. A gap is the value NULL. #}
{% macro category_counts() %}
  SELECT 0 AS place, {{ no_text }} AS attribute, {{ no_text }} AS value, {{ no_text }} AS class, 0 AS n
  FROM (SELECT 1) AS nothing_yet WHERE FALSE
  {% for features in categories | batch(GROUP) %}
  UNION ALL
  SELECT a.place, a.attribute, counted.value, counted.class, counted.n
  FROM (
    SELECT place, value, class, COUNT(*) AS n
    FROM (
      {% if as_lists %}
      SELECT place, x AS value, class FROM ({{ cells(features, as_text) }}) AS listed
      {% else %}
      SELECT a.place, {{ value_at("a.place", features) }} AS value, {{ label }} AS class
      FROM {{ train }} AS t
      CROSS JOIN ({{ names(features) }}) AS a
      {% endif %}
    ) AS cells
    GROUP BY place, value, class
  ) AS counted
  JOIN ({{ names(features) }}) AS a ON a.place = counted.place
  {% endfor %}
{% endmacro %}

{# Rows per category, or per interval of equal width, and class. No count is zero. #}
{% macro value_counts() %}
  SELECT place, attribute, value, NULL + 0e0 AS low, NULL + 0e0 AS high, class, n * 1e0 AS n
  FROM ({{ category_counts() }}) AS counted
  {% for features in numbers | batch(GROUP) %}
  UNION ALL
  SELECT a.place, a.attribute,
    CASE step
      {% for step in range(INTERVALS) %}
      WHEN {{ step }} THEN 'interval {{ step + 1 }}'
      {% endfor %}
    END,
    MIN(low) OVER (PARTITION BY a.place, step), MAX(high) OVER (PARTITION BY a.place, step),
    class, n * 1e0
  FROM (
    SELECT place, class, COUNT(*) AS n, MIN(x) AS low, MAX(x) AS high,
      CASE
        WHEN x = minimum THEN 0
        WHEN x > minimum THEN
          LEAST(FLOOR((x - minimum) / (maximum - minimum) * {{ INTERVALS }}), {{ INTERVALS - 1 }})
      END AS step
    FROM (
      {% set extremes = summary(features, {"minimum": "MIN", "maximum": "MAX"}, false) %}
      {% if as_lists %}
      SELECT * FROM ({{ cells(features, as_number) }}) AS cells JOIN ({{ extremes }}) AS r USING (place)
      {% else %}
      SELECT r.place, r.minimum, r.maximum, {{ value_at("r.place", features) }} AS x,
        {{ label }} AS class
      FROM {{ train }} AS t
      CROSS JOIN (
        -- The LIMIT keeps MySQL from picking each minimum and maximum again for every row.
        {{ extremes }} LIMIT {{ GROUP }}
      ) AS r
      {% endif %}
    ) AS cells
    GROUP BY place, step, class
  ) AS counted
  JOIN ({{ names(features) }}) AS a ON a.place = counted.place
  {% endfor %}
{% endmacro %}

{# The counts, each beside the totals that it is a part of. #}
{% macro counts_with_totals() %}
  SELECT place, attribute, value, low, high, class, n,
    SUM(n) OVER (PARTITION BY place, value) AS value_n,
    SUM(n) OVER (PARTITION BY place, class) AS class_n,
    SUM(n) OVER (PARTITION BY place) AS total_n
  FROM ({{ value_counts() }}) AS counts
{% endmacro %}
