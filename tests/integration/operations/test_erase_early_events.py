"""Erasing a user, when events with no user came before that user first spoke in the session."""

import pytest

from tests.inline import tell, texts


@pytest.mark.parametrize(("speakers", "is_kept"), [(["ann"], False), (["ann", "bob"], True)])
def test_they_go_with_the_sessions_only_user_unless_shared(client, speakers, is_kept):
    store = client.store()
    tell(store, "I live in Lyon.", session="k9")
    tell(store, "We deploy on Fridays.", session="k9", shared=True)
    tell(store, "I work at Acme.", session="another")
    for speaker in speakers:
        tell(store, "I like jazz.", session="k9", user=speaker)
    store.erase(user="ann")
    left = " ".join(texts(store, all_users=True))
    assert ("Lyon" in left) == is_kept
    assert "Fridays" in left and "Acme" in left
