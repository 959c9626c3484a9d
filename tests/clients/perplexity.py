"""Prints a model's perplexity on text.txt: Lincoln's Gettysburg Address and the opening of Carroll's Alice."""

import argparse
from pathlib import Path

import numpy as np
from llama_cpp import Llama

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("--flash-attention", action="store_true")
options = parser.parse_args()

model = Llama(options.model, n_gpu_layers=-1, n_ctx=1024, logits_all=True, flash_attn=options.flash_attention)
tokens = model.tokenize(Path(__file__).with_name("text.txt").read_bytes())

# Prompts and single tokens take different routes through the operators, and only single tokens replay a graph.
prompt = len(tokens) * 2 // 3
model.eval(tokens[:prompt])
for token in tokens[prompt:]:
    model.eval([token])

logits = model.scores[: len(tokens) - 1].astype(np.float64)
logits -= logits.max(axis=1, keepdims=True)
losses = np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(len(logits)), tokens[1:]]
print(np.exp(losses.mean()))
