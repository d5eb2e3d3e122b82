from shipping import delivery_price, missing_for_free_delivery


def test_standard_delivery():
    assert delivery_price(1999) == 495


def test_express_delivery():
    assert delivery_price(1999, express=True) == 1290


def test_a_large_order_is_delivered_free():
    assert delivery_price(8000) == 0


def test_express_is_never_free():
    assert delivery_price(8000, express=True) == 1290


def test_the_banner_says_what_is_missing():
    assert missing_for_free_delivery(4200) == 800
    assert missing_for_free_delivery(8000) == 0
