"""Loads the optional sentence-embedding model, from a folder or from the Hugging Face hub."""

from pathlib import Path
from typing import cast

import msgspec
import numpy as np
from msgspec import Struct
from threadpoolctl import ThreadpoolController

from scarec.models.sentences import Architecture, Encoder, Matrix
from scarec.settings import SettingsError
from scarec.settings.sections import EmbeddingSettings
from scarec.signals.text.embeddings import Embed


class _Pooling(Struct):
    pooling_mode_cls_token: bool = False


def load_embedder(settings: EmbeddingSettings) -> Embed | None:
    if settings.model is None:
        return None
    try:
        return _load(settings.model, settings.tokens)
    except ImportError as error:
        raise SettingsError(f"SCAREC_EMBEDDING_MODEL needs `pip install 'scarec[embeddings]'`: {error}") from None
    except Exception as error:  # tokenizers and safetensors raise nothing narrower
        raise SettingsError(
            f"SCAREC_EMBEDDING_MODEL={settings.model}: expected a folder or hub name of a sentence-transformers "
            f"model with the BERT architecture and safetensors weights: {error}"
        ) from None


def _load(model: str, tokens: int) -> Embed:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer, Truncation

    def file(name: str) -> Path:
        folder = Path(model).expanduser()
        return folder / name if folder.is_dir() else Path(hf_hub_download(model, name))

    architecture = msgspec.json.decode(file("config.json").read_bytes(), type=Architecture)
    pooling = msgspec.json.decode(file("1_Pooling/config.json").read_bytes(), type=_Pooling)
    pooled = slice(1 if pooling.pooling_mode_cls_token else None)
    recipe = Tokenizer.from_file(str(file("tokenizer.json")))
    recipe.padding, recipe.truncation = None, Truncation(max_length=tokens)
    tokenizer = recipe.compile()
    encoder = Encoder(architecture, load_file(file("model.safetensors")))

    # Threads gain little on matrices this small, and spin against the workers on a busy machine.
    @ThreadpoolController().wrap(limits=1)  # type: ignore[untyped-decorator]
    def embed(texts: list[str]) -> Matrix:
        return np.array([encoder.encode(tokenizer.encode(text).ids)[pooled].mean(axis=0) for text in texts])

    embed(["A model that lacks a weight fails now, and not at the first article."])
    return cast(Embed, embed)
