"""Saves a small language model with seeded weights. It runs in the exporters' environment."""

import sys

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

SIZES = {
    "num_hidden_layers": 2,
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 64,
    "max_position_embeddings": 256,
}
# A short prompt must overflow the window, and small scores must feel their cap.
EXTRAS = {
    "qwen3": {},
    "gemma2": {"sliding_window": 4, "attn_logit_softcapping": 1.0},
    "gemma3_text": {
        "sliding_window": 4,
        "num_hidden_layers": 6,  # Only every sixth layer sees past the window.
        # The builder reads these flat, where transformers would nest them by the kind of layer.
        "rope_parameters": {"rope_type": "default", "rope_theta": 1e6, "rope_local_base_freq": 1e4},
    },
}

model_type, tokenizer_name, folder = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(tokenizer_name)  # The builder insists on one.
config = AutoConfig.for_model(model_type, vocab_size=len(tokenizer), **SIZES | EXTRAS[model_type])
torch.manual_seed(0)
model = AutoModelForCausalLM.from_config(config)
with torch.no_grad():
    for weight in model.parameters():  # A norm starts with one scale throughout, which would hide a mix-up.
        weight += 0.05 * torch.randn_like(weight)
model.save_pretrained(folder)
tokenizer.save_pretrained(folder)
