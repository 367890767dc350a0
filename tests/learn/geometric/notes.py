"""Training that keeps what the learner had to say."""

from fdt.learn.geometric.options import GeometricOptions
from fdt.learn.training import Run, train
from fdt.model.inference import decide, probabilities
from fdt.model.validation import validate
from fdt.progress import Progress


class Notes(Progress):
    text = ""

    def note(self, message):
        self.text += message + "\n"


def trained(source, **options):
    notes = Notes()
    model = train(source, GeometricOptions(**options), Run(progress=notes))
    validate(model)
    return model, notes.text


def accuracy(model, X, labels):
    return (decide(model, probabilities(model, X.T.copy())) == labels).mean()
