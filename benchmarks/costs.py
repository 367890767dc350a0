"""What a cost table does to each learner's recall of a rare class."""

from sklearn.metrics import precision_score, recall_score

import fdt
from benchmarks import harness
from benchmarks.harness import Target

LEARNERS = {
    "fuzzy": fdt.FuzzyTreeClassifier,
    "geometric": fdt.GeometricTreeClassifier,
    "random": fdt.RandomTreesClassifier,
    "evolved": fdt.EvolvedTreeClassifier,
}
COST_OF_A_MISS = 20


def main() -> None:
    arguments = harness.argument_parser(__doc__).parse_args()
    targets = []
    for split in harness.read_sets(arguments.datasets, arguments.only or ["mammography"]):
        *others, rare = split.y_train.value_counts().index
        costs = {rare: dict.fromkeys(others, COST_OF_A_MISS)}
        rows = []
        for name, learner in LEARNERS.items():
            flagged = [
                learner(costs=table).fit(split.X_train, split.y_train).predict(split.X_test) == rare
                for table in (None, costs)
            ]
            recalls = [recall_score(split.y_test == rare, each) for each in flagged]
            precisions = [precision_score(split.y_test == rare, each) for each in flagged]
            rows.append([name, *map("{:.1%}".format, recalls + precisions)])
            rise = 100 * (recalls[1] - recalls[0])
            targets.append(Target(f"{split.name}, {name}: points of recall gained", rise, 1))
        harness.print_table(
            f"The rare class of {split.name}, when a miss costs {COST_OF_A_MISS} false alarms",
            ["learner", "recall", "recall with costs", "precision", "precision with costs"],
            rows,
        )
    harness.print_targets("Cost tables: targets", targets)
    harness.print_environment()


if __name__ == "__main__":
    main()
