"""The model store: versions in a folder, and their copies in Redis, from where every API host takes them."""

import io

import numpy as np
import xxhash

from scarec.models.fitted import FORMAT_VERSION, FittedModel, Manifest
from scarec.storage.connection import Redis, key


def _arrays_key(publisher: str, manifest: Manifest) -> str:
    return key(publisher, f"model:{manifest.name}:{manifest.version}")


def _decode(manifest: Manifest, stored: bytes | None) -> FittedModel:
    what = f"Version {manifest.version} of the model `{manifest.name}`"
    if manifest.format != FORMAT_VERSION:
        raise ValueError(f"{what} has format {manifest.format}, and this ScaRec reads format {FORMAT_VERSION}")
    if stored is None:
        raise ValueError(f"{what} is missing")
    if xxhash.xxh3_128_hexdigest(stored) != manifest.checksum:
        raise ValueError(f"{what} is corrupt: its checksum does not match")
    with np.load(io.BytesIO(stored), allow_pickle=False) as arrays:
        return FittedModel(manifest, dict(arrays))


def fetch_model(client: Redis, publisher: str, manifest: Manifest) -> FittedModel:
    """Raises ValueError if the version is missing or corrupt."""
    return _decode(manifest, client.get(_arrays_key(publisher, manifest)))
