"""A card payment and its refunds. Amounts are in cents."""


class RefundError(Exception):
    pass


class Payment:
    def __init__(self, amount: int) -> None:
        self.amount = amount
        self.refunds: list[int] = []

    @property
    def refunded(self) -> int:
        return sum(self.refunds)

    @property
    def balance(self) -> int:
        """What the shop still holds."""
        return self.amount - self.refunded

    def refund(self, amount: int | None = None) -> int:
        """Pay back `amount`, or all that is left. Never more than was paid."""
        due = self.balance if amount is None else amount
        if not 0 < due <= self.balance:
            raise RefundError(f"cannot refund {due} of {self.balance}")
        self.refunds.append(due)
        return due
