from datetime import timedelta

from scarec.api.overload import Overload
from scarec.list_ids import ListIds, Origin
from scarec.settings.sections import OverloadSettings
from scarec.times import wall_clock
from tests.servers import eventually


def test_a_list_id_says_how_its_list_was_made_and_cannot_be_forged():
    ids, origin = ListIds(b"a secret"), Origin("next:2,recent", "under.article", "b")
    id = ids.make("daily", origin)
    assert ids.read("daily", id) == origin
    assert id != ids.make("daily", origin)
    assert ids.read("weekly", id) is ListIds(b"another").read("daily", id) is ids.read("daily", f"A{id}") is None


def test_only_a_standing_queue_degrades_lists_and_they_recover_after_the_hold():
    overload = Overload(OverloadSettings(hold=timedelta(milliseconds=300)))
    late, prompt = ({"SCAREC_RECEIVED_AT": str(wall_clock() / 1000 + offset)} for offset in (-1, 60))
    assert not any(overload.observe(environ) for environ in [*[late] * 40, prompt, *[late] * 40])
    assert overload.observe(late)
    eventually(lambda: not overload.observe(prompt))
    assert not overload.observe(late)
