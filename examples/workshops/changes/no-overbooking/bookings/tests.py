from bookings.models import Workshop
from django.test import TestCase


class BookingTests(TestCase):
    def setUp(self):
        self.workshop = Workshop.objects.create(slug="glazing", capacity=8)

    def test_a_guest_books_seats(self):
        response = self.client.post("/workshops/glazing/book", {"seats": 2})
        self.assertEqual(response.status_code, 201)
        self.assertEqual(self.workshop.bookings.get().seats, 2)

    def test_a_booking_needs_a_seat(self):
        response = self.client.post("/workshops/glazing/book", {"seats": 0})
        self.assertEqual(response.status_code, 400)

    def test_too_large_a_party_is_refused(self):
        self.workshop.bookings.create(seats=3)
        response = self.client.post("/workshops/glazing/book", {"seats": 20})
        self.assertEqual(response.status_code, 409)
