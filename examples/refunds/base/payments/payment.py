"""A card payment and its refunds. Amounts are in cents."""


class RefundError(Exception):
    pass


class Payment:
    def __init__(self, amount: int) -> None:
        self.amount = amount
        self.refunded = 0

    @property
    def balance(self) -> int:
        """What the shop still holds."""
        return self.amount - self.refunded

    def refund(self) -> int:
        """Pay everything back."""
        if self.refunded:
            raise RefundError("already refunded")
        self.refunded = self.amount
        return self.amount
