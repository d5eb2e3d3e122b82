"""Delivery prices, in cents."""

STANDARD = 495
EXPRESS = 1290


def delivery_price(order_total: int, express: bool = False) -> int:
    if express:
        return EXPRESS
    return STANDARD
