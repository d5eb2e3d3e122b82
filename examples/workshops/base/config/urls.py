from bookings import views
from django.urls import path

urlpatterns = [path("workshops/<slug:slug>/book", views.book)]
