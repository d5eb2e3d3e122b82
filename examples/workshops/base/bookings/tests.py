from django.test import TestCase

from bookings.models import Workshop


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
