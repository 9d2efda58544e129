"""Score stimuli with a Hugging Face causal model, summing over each word's subwords.

pip install torch transformers
python examples/hugging_face.py openai-community/gpt2 examples/stimuli.csv > surprisal.csv
"""

import argparse
import sys

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForCausalLM, AutoTokenizer

import cascade


class Causal(cascade.LanguageModel):
    """It has no vocabulary of words, so it gives one number for each word.

    Without `start`, no token comes before the first subword, which then counts as certain.
    """

    def __init__(self, name: str, *, start: bool = True) -> None:
        self.subwords = AutoTokenizer.from_pretrained(name)
        self.network = AutoModelForCausalLM.from_pretrained(name).eval()
        first = self.subwords.bos_token_id
        self.start = [self.subwords.eos_token_id if first is None else first] * start

    def log_probabilities(self, words: list[str]) -> NDArray[np.float64]:
        found = self.subwords(
            " ".join(words), add_special_tokens=False, return_offsets_mapping=True
        )
        ids = torch.tensor([self.start + found["input_ids"]])
        if ids.shape[1] > self.subwords.model_max_length:
            raise cascade.CascadeError(
                f"found a text of {ids.shape[1]:,} subwords; the model's limit is "
                f"{self.subwords.model_max_length:,}. Pass restart=True"
            )
        with torch.no_grad():
            logs = self.network(ids).logits[0, :-1].float().log_softmax(1)
        chosen = [0.0] * (not self.start) + logs.gather(1, ids[0, 1:, None])[:, 0].tolist()
        # A space belongs to the word after it.
        ends = np.cumsum([len(word) + 1 for word in words]) - 1
        owners = np.searchsorted(ends, [end for _, end in found["offset_mapping"]])
        return np.bincount(owners, chosen, len(words))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a name on the hub, or a folder")
    parser.add_argument("stimuli")
    parser.add_argument("--column")
    parser.add_argument("--group", action="append")
    parser.add_argument("--order")
    parser.add_argument("--restart", action=argparse.BooleanOptionalAction)
    parser.add_argument("--no-start", dest="start", action="store_false")
    given = vars(parser.parse_args())
    model = Causal(given.pop("model"), start=given.pop("start"))
    cascade.score_stimuli(model, given.pop("stimuli"), **given).to_csv(sys.stdout, index=False)
