"""Readers in trained models. Only `similarity` names any: the others hold articles and aggregates."""

from collections.abc import Collection

from scarec.models.fitted import FittedModel, unpack_texts
from scarec.models.similarity.model import NAME, without_readers
from scarec.settings import Settings
from scarec.storage.log.log import Log
from scarec.storage.models import ModelStore, fetch_model


def _readers(model: FittedModel) -> Collection[str]:
    return unpack_texts(model.arrays["reader_ids"])


def models_naming(settings: Settings, log: Log, publisher: str, user: str) -> list[str]:
    model = ModelStore(settings, log.client, publisher).load(NAME)
    return [NAME] if model and user in _readers(model) else []


def erase_from_models(settings: Settings, log: Log, publisher: str, users: set[str]) -> None:
    """Takes out these, and everyone who was ever erased. Whoever still has reads is in the next fit again."""
    store, tombstones = ModelStore(settings, log.client, publisher), log.tombstones(publisher)

    def unwanted(model: FittedModel) -> set[str]:
        readers = _readers(model)
        return users.intersection(readers) | tombstones.positions(readers).keys()

    if (serving := store.load(NAME)) and (cleaned := without_readers(serving, unwanted(serving).__contains__)):
        store.publish(cleaned)
    for manifest in store.versions(NAME):
        if store.problem(manifest) or unwanted(fetch_model(log.client, publisher, manifest)):
            store.drop_older(NAME)
            return
