"""Delivery prices, in cents."""

PRICES = {"standard": 495, "express": 1290}


def delivery_price(order_total: int, express: bool = False) -> int:
    return PRICES["express" if express else "standard"]
