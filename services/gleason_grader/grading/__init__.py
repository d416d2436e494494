"""The grading service: votes, SVM, floor and score; its clients; the Python API."""
