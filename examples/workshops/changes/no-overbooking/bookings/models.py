from django.db import models


class Workshop(models.Model):
    slug = models.SlugField(unique=True)
    capacity = models.PositiveIntegerField()

    def seats_left(self):
        return self.capacity - sum(booking.seats for booking in self.bookings.all())


class Booking(models.Model):
    workshop = models.ForeignKey(Workshop, models.CASCADE, related_name="bookings")
    seats = models.PositiveIntegerField()
