"""Safetensors to an 8-bit GGUF, without torch.

Only the SmolLM2 family's shape is converted. A near miss in a tokenizer or a position encoding
still gives fluent text, so it would lower scores without anyone noticing.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from manyturn.core.errors import InputError

Weights = NDArray[np.float32]

_QUANTISATION = gguf.GGMLQuantizationType.Q8_0
_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


def check_supported(source: Path, name: str) -> None:
    config = _load(source, "config.json")
    if not (
        config.get("architectures") == ["LlamaForCausalLM"]
        and not any(map(config.get, ("rope_scaling", "attention_bias", "quantization_config")))
        and _rope_base(config)
        and _splits_digits(_load(source, "tokenizer.json"))
        and _chat_template(source)
    ):
        raise InputError(
            f"manyturn converts only chat models of the SmolLM2 family, and {name} is not one. "
            "Use a GGUF build of it: local/OWNER/REPOSITORY-GGUF, or local/FILE.gguf."
        )


def _rope_base(config: dict[str, Any]) -> float:
    """The base of a plain position encoding, or else 0. Transformers 5 has moved its key."""
    rope = config.get("rope_parameters") or config
    return rope.get("rope_theta", 0) if rope.get("rope_type", "default") == "default" else 0


def _splits_digits(tokenizer: dict[str, Any]) -> bool:
    """Whether it works on bytes, and makes a token of each digit."""
    splitter = tokenizer.get("pre_tokenizer") or {}
    if splitter.get("type") == "ByteLevel":  # Transformers 5 saves it without the step for digits.
        return not any(re.search(r"[0-9].|.[0-9]", text) for text in tokenizer["model"]["vocab"])
    return [step["type"] for step in splitter.get("pretokenizers", [])] == ["Digits", "ByteLevel"]


def to_gguf(source: Path, target: Path) -> None:
    config = _load(source, "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    _describe_network(writer, config)
    _describe_tokenizer(writer, source, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for original, weights in _tensors(source):
        name = names.get_name(original, try_suffixes=(".weight",))
        if name is None:
            raise InputError(f"{source} has an unknown tensor, {original}. Use a GGUF build.")
        if count := heads.get(original.split(".")[-2]):
            weights = _interleave(weights, count)
        if weights.ndim == 2:
            writer.add_tensor(name, gguf.quantize(weights, _QUANTISATION), raw_dtype=_QUANTISATION)
        else:
            writer.add_tensor(name, weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(_rope_base(config))


def _describe_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    tokenizer = _load(source, "tokenizer.json")
    texts = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    kinds = dict.fromkeys(texts, gguf.TokenType.NORMAL)
    for added in tokenizer["added_tokens"]:
        texts[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType["CONTROL" if added["special"] else "USER_DEFINED"]
    numbers = range(config["vocab_size"])
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([texts.get(number, f"[unused{number}]") for number in numbers])
    writer.add_token_types([kinds.get(number, gguf.TokenType.UNUSED) for number in numbers])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_chat_template(source))


def _tensors(source: Path) -> Iterator[tuple[str, Weights]]:
    """Read by hand, since the safetensors library gives bfloat16 only to torch."""
    for path in sorted(source.glob("model*.safetensors")):
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(length))
        header.pop("__metadata__", None)
        data = np.memmap(path, np.uint8, "r", offset=8 + length)
        for name, entry in header.items():
            start, stop = entry["data_offsets"]
            values = np.asarray(data[start:stop]).view(_TYPES[entry["dtype"]])
            if entry["dtype"] == "BF16":  # The upper half of a float32.
                values = (values.astype(np.uint32) << 16).view(np.float32)
            yield name, values.astype(np.float32).reshape(entry["shape"])


def _interleave(weights: Weights, heads: int) -> Weights:
    """Transformers rotates the two halves of a head, and llama.cpp neighbouring pairs."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _chat_template(source: Path) -> str:
    if (separate := source / "chat_template.jinja").exists():
        return separate.read_text(encoding="utf-8")
    template = _load(source, "tokenizer_config.json").get("chat_template")
    return template if isinstance(template, str) else ""


def _load(source: Path, name: str) -> dict[str, Any]:
    path = source / name
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON ({error}). Save the model again.") from None
