from django.db import models


class Workshop(models.Model):
    slug = models.SlugField(unique=True)
    capacity = models.PositiveIntegerField()


class Booking(models.Model):
    workshop = models.ForeignKey(Workshop, models.CASCADE, related_name="bookings")
    seats = models.PositiveIntegerField()
