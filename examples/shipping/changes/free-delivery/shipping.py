"""Delivery prices, in cents."""

STANDARD = 495
EXPRESS = 1290
FREE_FROM = 5000


def delivery_price(order_total: int, express: bool = False) -> int:
    if express:
        return EXPRESS
    if order_total >= FREE_FROM:
        return 0
    return STANDARD


def missing_for_free_delivery(order_total: int) -> int:
    """For the basket's banner."""
    return max(FREE_FROM - order_total, 0)
