"""One checkpoint for a review, and a disposable fork of it for each job."""
