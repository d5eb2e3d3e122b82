def test_later(answer):
    assert not answer
