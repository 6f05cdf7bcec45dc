"""The generated model: a small Llama with random weights and a byte-level vocabulary."""

from pathlib import Path

import gguf
import numpy as np

# K-quants need rows that are a multiple of 256 long. The feed-forward rows have several such blocks.
WIDTH, FEED_FORWARD, HEADS, KEY_HEADS, LAYERS = 256, 512, 4, 2, 2
CONTEXT = 512
SPECIAL = {"<unk>": gguf.TokenType.UNKNOWN, "<s>": gguf.TokenType.CONTROL, "</s>": gguf.TokenType.CONTROL}


def write(path: Path, seed: int) -> None:
    """Weights are scaled so that every layer has a say in the logits, which spread by about 1."""
    random = np.random.default_rng(seed)
    vocabulary = SPECIAL | {f"<0x{byte:02X}>": gguf.TokenType.BYTE for byte in range(256)}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name(f"llamake smoke model {seed}")
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(FEED_FORWARD)
    writer.add_block_count(LAYERS)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KEY_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(vocabulary))
    writer.add_token_types(list(vocabulary.values()))
    writer.add_token_scores([0.0] * len(vocabulary))
    writer.add_add_space_prefix(False)

    def matrix(name: str, rows: int, columns: int, gain: float = 1.0) -> None:
        weights = random.standard_normal((rows, columns), np.float32) * (gain / columns**0.5)
        writer.add_tensor(f"{name}.weight", weights)

    def norm(name: str) -> None:
        writer.add_tensor(f"{name}.weight", random.uniform(0.5, 1.5, WIDTH).astype(np.float32))

    keys = WIDTH // HEADS * KEY_HEADS
    matrix("token_embd", len(vocabulary), WIDTH, gain=WIDTH**0.5)
    for layer in range(LAYERS):
        norm(f"blk.{layer}.attn_norm")
        matrix(f"blk.{layer}.attn_q", WIDTH, WIDTH)
        matrix(f"blk.{layer}.attn_k", keys, WIDTH)
        matrix(f"blk.{layer}.attn_v", keys, WIDTH)
        # Attention averages over the tokens, which would leave it a small part of the sum.
        matrix(f"blk.{layer}.attn_output", WIDTH, WIDTH, gain=2.0)
        norm(f"blk.{layer}.ffn_norm")
        matrix(f"blk.{layer}.ffn_gate", FEED_FORWARD, WIDTH)
        matrix(f"blk.{layer}.ffn_up", FEED_FORWARD, WIDTH)
        matrix(f"blk.{layer}.ffn_down", WIDTH, FEED_FORWARD)
    norm("output_norm")
    matrix("output", len(vocabulary), WIDTH)
    finish(writer)


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
