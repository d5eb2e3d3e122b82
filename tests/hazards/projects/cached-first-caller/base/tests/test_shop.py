def test_first(answer):
    pass
