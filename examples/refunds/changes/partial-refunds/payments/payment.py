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

    def refund(self, amount: int | None = None) -> int:
        """Pay back `amount`, or all that is left. Never more than was paid."""
        if amount is None:
            amount = self.balance
        if amount <= 0:
            raise RefundError("nothing to refund")
        if amount > self.balance:
            raise RefundError("more than is left of the payment")
        self.refunded += amount
        return amount
