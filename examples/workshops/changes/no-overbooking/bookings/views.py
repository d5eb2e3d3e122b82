from bookings.models import Workshop
from django import forms
from django.http import JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST


class BookingForm(forms.Form):
    seats = forms.IntegerField(min_value=1)


@require_POST
def book(request, slug):
    workshop = get_object_or_404(Workshop, slug=slug)
    form = BookingForm(request.POST)
    if not form.is_valid():
        return JsonResponse(form.errors, status=400)
    seats = form.cleaned_data["seats"]
    if seats > workshop.seats_left():
        return JsonResponse({"left": workshop.seats_left()}, status=409)
    workshop.bookings.create(seats=seats)
    return JsonResponse({"booked": seats}, status=201)
