import pytest
from payments import Payment, RefundError


def test_a_new_payment_holds_its_whole_amount():
    assert Payment(5000).balance == 5000


def test_a_full_refund_empties_the_payment():
    payment = Payment(5000)
    assert payment.refund() == 5000
    assert payment.balance == 0


def test_a_payment_is_not_refunded_twice():
    payment = Payment(5000)
    payment.refund()
    with pytest.raises(RefundError):
        payment.refund()


def test_a_partial_refund_leaves_the_rest():
    payment = Payment(5000)
    assert payment.refund(1200) == 1200
    assert payment.balance == 3800


def test_two_partial_refunds_add_up():
    payment = Payment(5000)
    payment.refund(1200)
    payment.refund(1)
    assert payment.balance == 3799


def test_a_negative_refund_is_refused():
    with pytest.raises(RefundError):
        Payment(5000).refund(-100)
