from payments.payment import Payment, RefundError

__all__ = ["Payment", "RefundError"]
