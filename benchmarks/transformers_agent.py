"""Answers each line of messages with `transformers`, as its own guide to chat models does."""

import json
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

name, cap = sys.argv[1], int(sys.argv[2])
tokenizer = AutoTokenizer.from_pretrained(name)
model = AutoModelForCausalLM.from_pretrained(name, dtype=getattr(torch, sys.argv[3]))

for line in sys.stdin:
    prompt = tokenizer.apply_chat_template(
        json.loads(line), add_generation_prompt=True, return_tensors="pt", return_dict=True
    )
    whole = model.generate(**prompt, max_new_tokens=cap, do_sample=False)
    written = whole[0, prompt["input_ids"].shape[1] :]
    text = tokenizer.decode(written, skip_special_tokens=True)
    print(json.dumps([text, len(written)]), flush=True)
