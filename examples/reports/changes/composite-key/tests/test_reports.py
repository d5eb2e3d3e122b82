from reports import join

SALES = [{"shop": "Leeds", "day": 1, "sold": 40}, {"shop": "York", "day": 2, "sold": 25}]


def test_join_adds_the_columns_of_the_match():
    managers = [{"shop": "York", "manager": "M2"}]
    assert join(SALES, managers, on="shop") == [
        {"shop": "York", "day": 2, "sold": 25, "manager": "M2"}
    ]


def test_join_with_no_match_is_empty():
    assert join(SALES, [{"shop": "Hull"}], on="shop") == []


def test_join_on_two_columns():
    targets = [{"shop": "Leeds", "day": 1, "target": 50}, {"shop": "Leeds", "day": 2, "target": 60}]
    assert join(SALES, targets, on=["shop", "day"]) == [
        {"shop": "Leeds", "day": 1, "sold": 40, "target": 50}
    ]
