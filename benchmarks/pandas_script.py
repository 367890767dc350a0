"""What an analyst would write without fdt: `python -m benchmarks.pandas_script URL FILE`.

It stores a CSV file in MySQL as training and test rows, trains a tree on the stored rows, and
stores the tree's decisions on the test rows.
"""

import sys

import pandas as pd
import sqlalchemy as sa
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier


def main(url: str, file: str) -> None:
    engine = sa.create_engine(sa.make_url(url).set(drivername="mysql+pymysql"))
    rows = pd.read_csv(file)
    label = rows.columns[-1]
    sides = train_test_split(rows, test_size=0.3, stratify=rows[label], random_state=0)
    for name, side in zip(("train", "test"), sides, strict=True):
        side.to_sql(name, engine, index_label="id", chunksize=10_000)

    train = pd.read_sql("SELECT * FROM train", engine, index_col="id")
    tree = DecisionTreeClassifier(random_state=0).fit(train.drop(columns=label), train[label])

    test = pd.read_sql("SELECT * FROM test", engine, index_col="id")
    scores = tree.predict_proba(test.drop(columns=label))
    decisions = pd.DataFrame(
        {"prediction": tree.classes_[scores.argmax(axis=1)], "confidence": scores.max(axis=1)},
        index=test.index,
    )
    decisions.to_sql("predictions", engine, chunksize=10_000)
    print((decisions.prediction == test[label]).mean())


if __name__ == "__main__":
    main(*sys.argv[1:])
