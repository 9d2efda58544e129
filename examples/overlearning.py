"""The README's picture: on a language with gaps, a plain SRN overlearns and a cascade does not.

python examples/overlearning.py overlearning.png
"""

import sys

import matplotlib.pyplot as plt

import cascade
import cascade.analysis

gappy, full = (cascade.Grammar.load(name, boundary=".") for name in ("l3-train", "l3-test"))
train, test = gappy.sample(3000, seed=1), full.sample(500, seed=2)


def divergences(many: cascade.Population) -> dict[tuple[str, str], object]:
    """From the full language, for each part that has started."""
    started = [name for name, shares in many.gate.items() if shares.any()]
    labels = {"primary": "plain SRN (the primary)", "5": "cascaded stage, K = 5"}
    return {
        (labels[name], "divergence"): cascade.divergence(full, many.part(name), test)
        for name in started
    }


model = cascade.Cascade(
    "10/10R",
    clusters=5,
    cascade_hidden="10R",
    delay=10,
    activation="logistic",
    init_range=0.5,
    boundary=".",
)
many = cascade.Population(model, seeds=range(64)).fit(
    train,
    epochs=60,
    optimizer="sgd",
    learning_rate=0.01,
    clip=None,
    batch_size=1,
    update_every=10,
    window=3,
    carry_context=True,
    callback=divergences,
)

figure, axes = plt.subplots(figsize=(6.4, 3.2), layout="constrained")
cascade.analysis.plot_learning_curves(many.history, "divergence", ax=axes)
axes.set(ylabel="divergence from the grammar (nats)", ylim=(0, None))
figure.savefig(sys.argv[1], dpi=110)
