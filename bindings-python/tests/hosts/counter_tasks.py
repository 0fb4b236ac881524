"""The counter as a Celery task."""

import os

import counter_app
from celery import Celery

app = Celery(broker=os.environ["ONELOCK_URL"])
app.task(name="increment")(counter_app.increment)
