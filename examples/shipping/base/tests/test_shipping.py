from shipping import delivery_price


def test_standard_delivery():
    assert delivery_price(1999) == 495


def test_express_delivery():
    assert delivery_price(1999, express=True) == 1290
