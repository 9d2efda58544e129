"""Write train.tsv and test.tsv for two string transformations, with no string in both.

python examples/string_pairs.py [--pairs 5000]
"""

import argparse
import random

import cascade

RULES = {
    "ends": lambda s: [s[-1], *s[1:-1], s[0]],  # a b c d -> d b c a
    "deal": lambda s: [*s[::2], *s[1::2]],  # a b c d -> a c b d
}
TESTED = 500

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--pairs", type=int, default=5000, choices=range(1, 200_001), metavar="N")
wanted = parser.parse_args().pairs + TESTED

draw, cues = random.Random(0), {}
while len(cues) < wanted:
    cues[tuple(draw.choices("abcdef", k=draw.randint(2, 8)))] = draw.choice(list(RULES))
triples = [(source, cue, RULES[cue](source)) for source, cue in cues.items()]
draw.shuffle(triples)
cascade.Pairs(triples[:TESTED]).save("test.tsv")
cascade.Pairs(triples[TESTED:]).save("train.tsv")
