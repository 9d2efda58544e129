"""A plain SRN, GRU or LSTM on the question task of McCoy, Frank & Linzen (2020).

python examples/mccoy_questions.py question.gr question.dev question.test question.gen [--cell GRU]

The four files are in their repository, tommccoy1/rnn-hierarchical-biases. The training pairs are
drawn from the grammar, and hold no sentence of the other three files. The default settings were
chosen for the SRN, on question.dev alone.
"""

import argparse

import pandas as pd

import cascade

AUXILIARIES = ["do", "does", "don't", "doesn't"]
LAYERS = {"SRN": "256R", "GRU": "144GRU", "LSTM": "128LSTM"}  # about as many weights each
# Their medians for an encoder and a decoder without attention.
PUBLISHED = {
    "SRN": {"test exact": 0.00, "gen first word": 0.49},
    "GRU": {"test exact": 0.88, "gen first word": 0.01},
    "LSTM": {"test exact": 0.94, "gen first word": 0.02},
}


def question(tree: cascade.Tree) -> list[str]:
    """Front the main clause's auxiliary."""
    subject, predicate = next(tree.subtrees("S")).children
    auxiliary, *rest = predicate.leaves()
    return [auxiliary, *subject.leaves(), *rest, "?"]


def tells_main_from_first(tree: cascade.Tree, cue: str) -> bool:
    """A question whose subject has a relative clause, and so an auxiliary of its own."""
    subject = next(tree.subtrees("S")).children[0]
    return cue == "quest" and any(subject.subtrees("RC_S", "RC_P"))


def scores_of(
    model: cascade.Transducer, dev: cascade.Pairs, test: cascade.Pairs, gen: cascade.Pairs
) -> dict[str, float]:
    withheld = cascade.transformation_accuracy(model, gen, auxiliaries=AUXILIARIES).iloc[0]
    return {
        "dev exact": cascade.transformation_accuracy(model, dev)["exact"].item(),
        "test exact": cascade.transformation_accuracy(model, test)["exact"].item(),
        "gen exact": withheld["exact"],
        "gen first word": withheld["first_word"],
        "gen main auxiliary": withheld["main_auxiliary"],
        "gen first auxiliary": withheld["first_auxiliary"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("grammar", "dev", "test", "gen"):
        parser.add_argument(name)
    parser.add_argument("--seeds", type=int, default=3, help="networks to train")
    parser.add_argument("--sentences", type=int, default=150_000, help="each gets both cues")
    network = parser.add_mutually_exclusive_group()
    network.add_argument("--cell", nargs="+", type=str.upper, choices=LAYERS, default=["SRN"])
    network.add_argument("--hidden", help="any layers, such as 256GRU")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()

    dev, test, gen = map(cascade.Pairs.load, (arguments.dev, arguments.test, arguments.gen))
    trees = cascade.Grammar.load(arguments.grammar).sample_trees(
        arguments.sentences, seed=0, distinct=True, exclude=(dev + test + gen).sources
    )
    train = cascade.Pairs.from_trees(
        trees, {"decl": lambda tree: tree, "quest": question}, withhold=tells_main_from_first
    )

    print(f"training on {len(train):,} pairs")
    for name in [arguments.hidden] if arguments.hidden else arguments.cell:
        rows = []
        for seed in range(arguments.seeds):
            model = cascade.Transducer(
                LAYERS.get(name, name), feedback=True, init_range=0.15, seed=seed
            )
            model.fit(
                train,
                epochs=arguments.epochs,
                learning_rate=0.001,
                schedule="linear",
                weight_decay=0.0,
                threads=arguments.threads,
            )
            rows.append(scores_of(model, dev, test, gen))
            shown = ", ".join(f"{k} {v:.4f}" for k, v in rows[-1].items())
            print(f"{name}, seed {seed}: {shown}", flush=True)
        table = pd.DataFrame(rows).agg(["median", "min", "max"]).T
        table["published median"] = pd.Series(PUBLISHED.get(name), dtype=float)
        print(table.round(4).to_string(na_rep=""), flush=True)


if __name__ == "__main__":
    try:
        main()
    except (cascade.CascadeError, OSError) as error:
        raise SystemExit(f"error: {error}") from None
